package dev.ringshard.clause;

/** One item of ORDER BY. {@code direction} is the words after its expression. */
public record SortItem(Phrase expression, Phrase direction) {
    public static SortItem of(Phrase item) {
        int end = item.find(
                1,
                i -> item.isKeyword(i, "asc")
                        || item.isKeyword(i, "desc")
                        || item.isKeyword(i, "using")
                        || (item.isKeyword(i, "nulls") && i == item.size() - 2));
        return new SortItem(item.sub(0, end), item.from(end));
    }

    public boolean descends() {
        return direction.has("desc");
    }

    public boolean nullsFirst() {
        return direction.has("nulls") ? direction.has("first") : descends();
    }

    public boolean hasOwnOperator() {
        return direction.has("using");
    }
}
