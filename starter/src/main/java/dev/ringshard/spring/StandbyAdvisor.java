package dev.ringshard.spring;

import static java.util.Objects.requireNonNull;

import dev.ringshard.ReadFromStandby;
import dev.ringshard.router.Key;
import dev.ringshard.router.KeyScope;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.aopalliance.intercept.MethodInterceptor;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.support.AopUtils;
import org.springframework.aop.support.StaticMethodMatcherPointcutAdvisor;
import org.springframework.core.MethodClassKey;
import org.springframework.core.Ordered;
import org.springframework.core.annotation.AnnotatedElementUtils;

/** Carries out {@link ReadFromStandby}, outside any transaction advice. */
final class StandbyAdvisor extends StaticMethodMatcherPointcutAdvisor {

    private static final long serialVersionUID = 1;

    /** Holds only the methods that are advised. */
    private final transient Map<MethodClassKey, ReadFromStandby> advised = new ConcurrentHashMap<>();

    StandbyAdvisor(Supplier<KeyScope> scope) {
        setOrder(Ordered.HIGHEST_PRECEDENCE + 1000);
        setClassFilter(type -> Proxy.isProxyClass(type) || !type.getName().startsWith("org.springframework."));
        setAdvice((MethodInterceptor) call -> {
            ReadFromStandby wish = requireNonNull(
                    wishOf(call.getMethod(), requireNonNull(call.getThis()).getClass()));
            Key before = scope.get().steer(wish.value());
            try {
                return call.proceed();
            } finally {
                scope.get().restore(before);
            }
        });
    }

    @Override
    public boolean matches(Method method, Class<?> targetClass) {
        return wishOf(method, targetClass) != null;
    }

    private @Nullable ReadFromStandby wishOf(Method method, Class<?> targetClass) {
        return advised.computeIfAbsent(new MethodClassKey(method, targetClass), key -> {
            ReadFromStandby own = AnnotatedElementUtils.findMergedAnnotation(
                    AopUtils.getMostSpecificMethod(method, targetClass), ReadFromStandby.class);
            return own != null ? own : AnnotatedElementUtils.findMergedAnnotation(targetClass, ReadFromStandby.class);
        });
    }
}
