package dev.ringshard.spring;

import dev.ringshard.ShardKeyException;
import dev.ringshard.router.Key;
import dev.ringshard.router.KeyScope;
import java.lang.reflect.Method;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.core.DefaultParameterNameDiscoverer;
import org.springframework.expression.ExpressionException;
import org.springframework.expression.spel.SpelNode;
import org.springframework.expression.spel.ast.VariableReference;
import org.springframework.expression.spel.standard.SpelExpression;
import org.springframework.expression.spel.standard.SpelExpressionParser;
import org.springframework.expression.spel.support.StandardEvaluationContext;

/** A key that an expression computes from a method's parameters, which it names as #name, #p0 or #a0. */
final class ExpressionKey implements KeySource {

    /** Its accessors and resolvers keep reflection caches, which every call shares. */
    private final StandardEvaluationContext shared = new StandardEvaluationContext();

    private final Map<String, Integer> positions = new HashMap<>();
    private final SpelExpression expression;
    private final String where;

    ExpressionKey(Method method, String text) {
        if (text.isBlank()) {
            throw KeySources.misplaced(
                    method,
                    "no expression",
                    "Give one, such as @ShardKey(\"#cart.customerId\"), or annotate a parameter.");
        }
        where = "the expression " + text + " on " + KeySources.describe(method);
        @Nullable String[] names = new DefaultParameterNameDiscoverer().getParameterNames(method);
        for (int i = 0; i < method.getParameterCount(); i++) {
            positions.put("p" + i, i);
            positions.put("a" + i, i);
            if (names != null && names[i] != null) {
                positions.put(names[i], i);
            }
        }
        try {
            expression = new SpelExpressionParser().parseRaw(text);
        } catch (ExpressionException e) {
            throw KeySources.misplaced(
                    method, "its expression does not parse (" + e.getMessage() + ")", "Correct the expression.");
        }
        List<String> variables = variables(expression.getAST()).toList();
        if (variables.isEmpty() || !positions.keySet().containsAll(variables)) {
            throw KeySources.misplaced(
                    method,
                    "its expression " + text + " does not refer to its parameters",
                    "Name a parameter as #name, which needs the compiler's -parameters flag, or as #p0.");
        }
    }

    private static Stream<String> variables(SpelNode node) {
        if (node instanceof VariableReference) {
            return Stream.of(node.toStringAST().substring(1)).filter(name -> !name.equals("this"));
        }
        return IntStream.range(0, node.getChildCount()).mapToObj(node::getChild).flatMap(ExpressionKey::variables);
    }

    @Override
    public Key keyOf(@Nullable Object[] arguments, KeyScope scope) {

        try {
            return KeySources.convert(
                    expression.getValue(new ArgumentContext(shared, positions, arguments)), where, scope);
        } catch (ExpressionException e) {
            throw new ShardKeyException("Cannot find the shard key from " + where + ": " + e.getMessage());
        }
    }
}
