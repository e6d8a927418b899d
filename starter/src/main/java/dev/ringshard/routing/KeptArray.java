package dev.ringshard.routing;

import java.lang.reflect.Proxy;
import java.sql.Array;
import java.sql.SQLException;

/** An array parameter as its type's name and its text, which stay valid after the array is freed, on any shard. */
final class KeptArray {

    private KeptArray() {}

    /** Returns an array that answers just what the driver asks of one that is not its own. */
    static Array of(Array array) throws SQLException {
        String typeName = array.getBaseTypeName();
        String text = array.toString();
        return (Array) Proxy.newProxyInstance(
                KeptArray.class.getClassLoader(),
                new Class<?>[] {Array.class},
                (proxy, method, arguments) -> switch (method.getName()) {
                    case "getBaseTypeName" -> typeName;
                    case "toString" -> text;
                    default -> DriverViews.invoke(array, method, arguments);
                });
    }
}
