package dev.ringshard.spring;

import static java.util.Objects.requireNonNull;

import dev.ringshard.ShardKeyException;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.expression.BeanResolver;
import org.springframework.expression.ConstructorResolver;
import org.springframework.expression.EvaluationContext;
import org.springframework.expression.IndexAccessor;
import org.springframework.expression.MethodResolver;
import org.springframework.expression.OperatorOverloader;
import org.springframework.expression.PropertyAccessor;
import org.springframework.expression.TypeComparator;
import org.springframework.expression.TypeConverter;
import org.springframework.expression.TypeLocator;
import org.springframework.expression.TypedValue;

/** One call's arguments as an expression's variables. All else is a shared context's, which is costly to make. */
final class ArgumentContext implements EvaluationContext {
    private final EvaluationContext shared;
    private final Map<String, Integer> positions;
    private final @Nullable Object[] arguments;

    ArgumentContext(EvaluationContext shared, Map<String, Integer> positions, @Nullable Object[] arguments) {
        this.shared = shared;
        this.positions = positions;
        this.arguments = arguments;
    }

    @Override
    public @Nullable Object lookupVariable(String name) {
        return arguments[requireNonNull(positions.get(name))];
    }

    @Override
    public void setVariable(String name, @Nullable Object value) {
        throw new ShardKeyException("A shard key's expression cannot assign to a parameter.");
    }

    @Override
    public TypedValue getRootObject() {
        return shared.getRootObject();
    }

    @Override
    public List<PropertyAccessor> getPropertyAccessors() {
        return shared.getPropertyAccessors();
    }

    @Override
    public List<IndexAccessor> getIndexAccessors() {
        return shared.getIndexAccessors();
    }

    @Override
    public List<ConstructorResolver> getConstructorResolvers() {
        return shared.getConstructorResolvers();
    }

    @Override
    public List<MethodResolver> getMethodResolvers() {
        return shared.getMethodResolvers();
    }

    @Override
    public @Nullable BeanResolver getBeanResolver() {
        return shared.getBeanResolver();
    }

    @Override
    public TypeLocator getTypeLocator() {
        return shared.getTypeLocator();
    }

    @Override
    public TypeConverter getTypeConverter() {
        return shared.getTypeConverter();
    }

    @Override
    public TypeComparator getTypeComparator() {
        return shared.getTypeComparator();
    }

    @Override
    public OperatorOverloader getOperatorOverloader() {
        return shared.getOperatorOverloader();
    }
}
