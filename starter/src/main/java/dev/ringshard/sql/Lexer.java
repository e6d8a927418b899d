package dev.ringshard.sql;

import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Splits SQL into words by PostgreSQL's rules, in one pass, so that nothing in a string or comment counts as SQL. */
public final class Lexer {

    /** PostgreSQL cuts every identifier to this many bytes. */
    private static final int NAME_BYTES = 63;

    private static final String OPERATOR_CHARACTERS = "+-*/<>=~!@#%^&|`";
    private static final Pattern DOLLAR_TAG = Pattern.compile("\\$(?:[A-Za-z_\\P{ASCII}][\\w\\P{ASCII}]*+)?\\$");
    private static final Pattern CAPITALS = Pattern.compile("[A-Z]+");
    private static final Pattern NUMBER =
            Pattern.compile("0[xXoObB]\\w++|[\\d_]*+(?:\\.(?!\\.)[\\d_]*+)?(?:[eE][+-]?\\d++)?");
    private static final Pattern UNICODE_ESCAPE = Pattern.compile("\\\\(?:\\+(\\p{XDigit}{6})|(\\p{XDigit}{4})|\\\\)");

    private final String sql;
    private final List<Word> words = new ArrayList<>();
    private int start;
    private int at;
    private int parameters;

    private Lexer(String sql) {
        this.sql = sql;
    }

    public static List<Word> split(String sql) {
        Lexer lexer = new Lexer(sql);
        while (lexer.at < sql.length()) {
            lexer.next();
        }
        return lexer.words;
    }

    /** Returns SQL that has no parameters as a prepared statement must spell it: with its question marks doubled. */
    public static String withoutParameters(String sql) {
        if (sql.indexOf('?') < 0) {
            return sql;
        }
        StringBuilder text = new StringBuilder();
        int copied = 0;
        for (Word word : split(sql)) {
            if (word.kind() == Word.Kind.PARAMETER) {
                text.append(sql, copied, word.end()).append('?');
                copied = word.end();
            }
        }
        return text.append(sql, copied, sql.length()).toString();
    }

    private void next() {
        start = at;
        char c = sql.charAt(at);
        if (c <= ' ') {
            at++;
        } else if (c == '-' && peek(1) == '-') {
            while (at < sql.length() && peek(0) != '\n' && peek(0) != '\r') {
                at++;
            }
        } else if (c == '/' && peek(1) == '*') {
            skipComment();
        } else if (c == '\'') {
            add(Word.Kind.STRING, quoted(false));
        } else if ((c == 'e' || c == 'E') && peek(1) == '\'') {
            at++;
            add(Word.Kind.STRING, quoted(true));
        } else if (c == '"') {
            addName(Word.Kind.QUOTED, quoted(false));
        } else if ((c == 'u' || c == 'U') && sql.startsWith("&\"", at + 1)) {
            at += 2;
            addName(Word.Kind.QUOTED, UNICODE_ESCAPE.matcher(quoted(false)).replaceAll(Lexer::unescape));
        } else if (startsName(c)) {
            bareWord();
        } else if (isDigit(c) || (c == '.' && isDigit(peek(1)))) {
            number();
        } else if (operatorStep() > 0) {
            operator();
        } else if (c == '?') {
            at++;
            add(Word.Kind.PARAMETER, String.valueOf(++parameters));
        } else if (c != '$' || !dollarQuoted()) {
            at += sql.startsWith("::", at) ? 2 : 1;
            add(Word.Kind.SYMBOL, sql.substring(start, at));
        }
    }

    private void number() {
        while (isDigit(peek(0))) {
            at++;
        }
        if (peek(0) == '.' || startsName(peek(0))) {
            Matcher number = NUMBER.matcher(sql).region(start, sql.length());
            at = Math.max(start + 1, number.lookingAt() ? number.end() : start);
        }
        add(Word.Kind.NUMBER, sql.substring(start, at));
    }

    private void skipComment() {
        int depth = 0;
        do {
            int change = sql.startsWith("/*", at) ? 1 : sql.startsWith("*/", at) ? -1 : 0;
            depth += change;
            at += change == 0 ? 1 : 2;
        } while (depth > 0 && at < sql.length());
    }

    /** Returns the length of the operator character here, or 0. JDBC doubles a question mark that is no parameter. */
    private int operatorStep() {
        if (sql.startsWith("--", at) || sql.startsWith("/*", at)) {
            return 0;
        }
        return sql.startsWith("??", at) ? 2 : OPERATOR_CHARACTERS.indexOf(peek(0)) >= 0 ? 1 : 0;
    }

    private void operator() {
        boolean standard = true;
        for (int step = operatorStep(); step > 0; step = operatorStep()) {
            standard &= "+-*/<>=".indexOf(peek(0)) >= 0;
            at += step;
        }
        // The signs that end one of SQL's own operators are words by themselves, as in a=-1.
        int end = at;
        while (standard && at - start > 1 && (peek(-1) == '+' || peek(-1) == '-')) {
            at--;
        }
        add(Word.Kind.SYMBOL, sql.substring(start, at));
        while (at < end) {
            start = at++;
            add(Word.Kind.SYMBOL, sql.substring(start, at));
        }
    }

    /** A backslash escape is kept as it is written. */
    private String quoted(boolean backslashEscapes) {
        char quote = sql.charAt(at++);
        int end = sql.indexOf(quote, at);
        if (!backslashEscapes && end >= 0 && peek(end + 1 - at) != quote) {
            String plain = sql.substring(at, end);
            at = end + 1;
            return plain;
        }
        StringBuilder text = new StringBuilder();
        while (at < sql.length()) {
            char c = sql.charAt(at++);
            if (c == '\\' && backslashEscapes && at < sql.length()) {
                text.append(c).append(sql.charAt(at++));
            } else if (c == quote && peek(0) == quote) {
                text.append(sql.charAt(at++));
            } else if (c == quote) {
                break;
            } else {
                text.append(c);
            }
        }
        return text.toString();
    }

    private boolean dollarQuoted() {
        Matcher tag = DOLLAR_TAG.matcher(sql).region(at, sql.length());
        if (!tag.lookingAt()) {
            return false;
        }
        int end = sql.indexOf(tag.group(), tag.end());
        at = end < 0 ? sql.length() : end + tag.group().length();
        add(Word.Kind.STRING, sql.substring(tag.end(), end < 0 ? sql.length() : end));
        return true;
    }

    private void bareWord() {
        boolean ascii = true;
        for (char c = peek(0); startsName(c) || isDigit(c) || c == '$'; c = peek(0)) {
            ascii &= c < 0x80;
            at++;
        }
        String text = sql.substring(start, at);
        // PostgreSQL folds ASCII only.
        addName(
                Word.Kind.BARE,
                ascii
                        ? text.toLowerCase(Locale.ROOT)
                        : CAPITALS.matcher(text).replaceAll(run -> run.group().toLowerCase(Locale.ROOT)));
    }

    private void addName(Word.Kind kind, String text) {
        String name = text.substring(0, Math.min(text.length(), NAME_BYTES));
        while (name.length() > NAME_BYTES / 3 && name.getBytes(StandardCharsets.UTF_8).length > NAME_BYTES) {
            name = name.substring(0, name.offsetByCodePoints(name.length(), -1));
        }
        add(kind, name);
    }

    private void add(Word.Kind kind, String text) {
        words.add(new Word(kind, text, start, at));
    }

    private char peek(int offset) {
        return at + offset < sql.length() ? sql.charAt(at + offset) : ' ';
    }

    private static String unescape(MatchResult escape) {
        String digits = escape.group(1) != null ? escape.group(1) : escape.group(2);
        int codePoint = digits == null ? '\\' : Integer.parseInt(digits, 16);
        return Matcher.quoteReplacement(Character.toString(Math.min(codePoint, Character.MAX_CODE_POINT)));
    }

    private static boolean startsName(char c) {
        return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c >= 0x80;
    }

    private static boolean isDigit(char c) {
        return c >= '0' && c <= '9';
    }
}
