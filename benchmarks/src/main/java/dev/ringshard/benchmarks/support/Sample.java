package dev.ringshard.benchmarks.support;

import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.Collection;
import java.util.function.ToDoubleFunction;
import org.apache.commons.math3.stat.descriptive.DescriptiveStatistics;

/** Several measurements of one thing. */
public final class Sample {

    private final DescriptiveStatistics values;

    private Sample(double[] values) {
        this.values = new DescriptiveStatistics(values);
    }

    public static <T> Sample of(Collection<T> items, ToDoubleFunction<T> value) {
        return new Sample(items.stream().mapToDouble(value).toArray());
    }

    public double median() {
        return percentile(50);
    }

    public double percentile(double percent) {
        return values.getPercentile(percent);
    }

    /** Returns the median, and the lowest and highest value. */
    public String withRange(int decimals) {
        return describe(decimals, values.getMin(), values.getMax());
    }

    /** Returns the median, and the first and third quartile. */
    public String withQuartiles(int decimals) {
        return describe(decimals, percentile(25), percentile(75));
    }

    private String describe(int decimals, double low, double high) {
        return round(median(), decimals) + " (" + round(low, decimals) + " to " + round(high, decimals) + ")";
    }

    private static BigDecimal round(double value, int decimals) {
        return BigDecimal.valueOf(value).setScale(decimals, RoundingMode.HALF_UP);
    }
}
