package dev.ringshard.spring;

import dev.ringshard.SetupException;
import dev.ringshard.ShardKey;
import dev.ringshard.ShardKeyException;
import dev.ringshard.router.Key;
import dev.ringshard.router.KeyScope;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.support.AopUtils;
import org.springframework.core.MethodParameter;
import org.springframework.core.annotation.AnnotatedMethod;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/** Reads where {@link ShardKey} says that a method's key is. An annotation that could not work stops the start. */
final class KeySources {

    private KeySources() {}

    /** Returns whether a bean's class is worth a look, and refuses annotations in it that no proxy would see. */
    static boolean mayHaveKeys(Class<?> type) {
        if (!Proxy.isProxyClass(type) && type.getName().startsWith("org.springframework.")) {
            return false;
        }
        ReflectionUtils.doWithMethods(
                type,
                method -> {
                    throw misplaced(
                            method,
                            "is private, static or final, or in a final class, so Spring cannot intercept it",
                            "Make it an overridable instance method.");
                },
                method -> !Proxy.isProxyClass(type) && !canBeIntercepted(method, type) && isAnnotated(method));
        // Spring stops looking at a bean's first method with a key, so a fault in a later one would wait for a call.
        for (Class<?> contract : ClassUtils.getAllInterfacesForClassAsSet(type)) {
            ReflectionUtils.doWithMethods(contract, method -> of(method, type), KeySources::isAnnotated);
        }
        return true;
    }

    /** Returns the source of the method's key, or null if it has none. */
    static @Nullable KeySource of(Method invoked, Class<?> targetClass) {
        Method method = AopUtils.getMostSpecificMethod(invoked, targetClass);
        // A JDK proxy's own methods have lost their generic types and parameter names.
        if (Proxy.isProxyClass(method.getDeclaringClass())) {
            method = invoked;
        }
        if (method.getDeclaringClass() == Object.class) {
            return null;
        }
        AnnotatedMethod annotated = new AnnotatedMethod(method);
        List<KeySource> explicit = new ArrayList<>();
        ShardKey onMethod = annotated.getMethodAnnotation(ShardKey.class);
        if (onMethod != null) {
            explicit.add(new ExpressionKey(method, onMethod.value()));
        }
        for (MethodParameter parameter : annotated.getMethodParameters()) {
            ShardKey onParameter = parameter.getParameterAnnotation(ShardKey.class);
            if (onParameter != null && !onParameter.value().isEmpty()) {
                throw misplaced(method, "has an expression on a parameter", "Put the expression on the method.");
            } else if (onParameter != null) {
                explicit.add(parameter(method, parameter.getParameterIndex()));
            }
        }
        if (explicit.size() > 1) {
            throw misplaced(method, "is given two keys", "Keep one @ShardKey.");
        }
        if (!explicit.isEmpty()) {
            return explicit.getFirst();
        }
        boolean interceptable = Proxy.isProxyClass(targetClass) || canBeIntercepted(method, targetClass);
        return interceptable ? EntityKeys.of(method, targetClass) : null;
    }

    private static KeySource parameter(Method method, int index) {
        String where = "parameter " + method.getParameters()[index].getName() + " of " + describe(method);
        if (EntityKeys.hasKey(method.getParameterTypes()[index])) {
            return (arguments, scope) -> convert(
                    arguments[index] == null ? null : EntityKeys.valueOf(arguments[index], scope), where, scope);
        }
        return (arguments, scope) -> convert(arguments[index], where, scope);
    }

    static Key convert(@Nullable Object value, String where, KeyScope scope) {
        try {
            return scope.keyOf(value);
        } catch (ShardKeyException e) {
            throw new ShardKeyException(e.getMessage() + " It came from " + where + ".");
        }
    }

    private static boolean canBeIntercepted(Method method, Class<?> type) {
        return (method.getModifiers() & (Modifier.PRIVATE | Modifier.STATIC | Modifier.FINAL)) == 0
                && !Modifier.isFinal(type.getModifiers());
    }

    private static boolean isAnnotated(Method method) {
        return method.isAnnotationPresent(ShardKey.class)
                || Arrays.stream(method.getParameterAnnotations())
                        .flatMap(Arrays::stream)
                        .anyMatch(ShardKey.class::isInstance);
    }

    static String describe(Method method) {
        return method.getDeclaringClass().getSimpleName() + "." + method.getName();
    }

    static SetupException misplaced(Method method, String fault, String action) {
        return new SetupException("Method " + describe(method) + " has @ShardKey, but " + fault + ".", action);
    }
}
