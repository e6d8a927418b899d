package dev.ringshard.spring;

import static java.util.Objects.requireNonNull;

import dev.ringshard.router.Key;
import dev.ringshard.router.KeyScope;
import java.lang.reflect.Method;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.ClassFilter;
import org.springframework.aop.support.StaticMethodMatcherPointcutAdvisor;
import org.springframework.core.Ordered;

/** Puts the key in scope around each bean method that {@link ShardKey} gives one, outside any transaction advice. */
final class ShardKeyAdvisor extends StaticMethodMatcherPointcutAdvisor {

    private static final long serialVersionUID = 1;

    private final transient Supplier<KeyScope> scope;

    /** Holds only the methods that have a key. Finding that one has none is quick, and is done for every bean. */
    private final transient ClassValue<Map<Method, KeySource>> sources = new ClassValue<>() {
        @Override
        protected Map<Method, KeySource> computeValue(Class<?> type) {
            return new ConcurrentHashMap<>();
        }
    };

    ShardKeyAdvisor(Supplier<KeyScope> scope) {
        this.scope = scope;
        setOrder(Ordered.HIGHEST_PRECEDENCE + 1000);
        setAdvice((MethodInterceptor) this::invoke);
    }

    @Override
    public ClassFilter getClassFilter() {
        return KeySources::mayHaveKeys;
    }

    @Override
    public boolean matches(Method method, Class<?> targetClass) {
        return sourceOf(method, targetClass) != null;
    }

    private @Nullable KeySource sourceOf(Method method, Class<?> targetClass) {
        Map<Method, KeySource> known = sources.get(targetClass);
        KeySource source = known.get(method);
        return source != null ? source : known.computeIfAbsent(method, each -> KeySources.of(each, targetClass));
    }

    private @Nullable Object invoke(MethodInvocation invocation) throws Throwable {
        KeyScope keys = scope.get();
        KeySource source = requireNonNull(sourceOf(
                invocation.getMethod(), requireNonNull(invocation.getThis()).getClass()));
        Key before = keys.swap(source.keyOf(invocation.getArguments(), keys));
        try {
            return invocation.proceed();
        } finally {
            keys.swap(before);
        }
    }
}
