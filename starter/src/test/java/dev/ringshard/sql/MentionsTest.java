package dev.ringshard.sql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MentionsTest {

    @ParameterizedTest
    @CsvSource(delimiterString = " -> ", quoteCharacter = '`', textBlock = """
            select a, extract(year from b), c is distinct from d from t, s.u x join "V" on f(e) -> t s.u "V"
            select * from (a join b using (c)) left join lateral (table d) e on g = any(array[h, i]), j -> a b d j
            with t as (select * from t), u(n) as (select 1) select * from t, u, v -> t v
            select 1 from t for update of u -> t
            select 1 from t for no key update skip locked -> t
            select update from recursive, update -> recursive update
            explain analyze update only t set a = 1, b = 2 from u, v -> t u v +writes
            with x as (delete from t using u, v returning *) update w set a = 1 -> t u v w +writes
            insert into t (a, b) select a, b from u on conflict (a) do update set a = 1, b = 2 -> t u +writes
            merge into t using u on true when matched then update set a = 1, b = 2 when not matched then insert (a, b) values (1, 2) -> t u +writes
            copy binary t to stdout -> t
            copy t (a, b) from stdin -> t +writes
            do $x$ begin for r in select * from t loop delete from u; end loop; end $x$ -> t u +writes
            do $x$ begin for r in select * from t loop update u set a = 1; end loop; perform 1 from v; end $x$ -> t u v +writes
            select nextval('s."Seq"'), 'from t', e'\\' from u' /* from /* v */ from w */ -> s."Seq"
            """)
    void onlyNamesInATablesPlaceAreRelations(String sql, String expected) {
        Mentions mentions = Mentions.in(Lexer.split(sql));
        assertThat(mentions.relations().stream().map(Name::toString).collect(Collectors.joining(" "))
                        + (mentions.writes() ? " +writes" : ""))
                .isEqualTo(expected);
    }

    @Test
    void anyTextCanBeRead() {
        Random random = new Random(1);
        List<String> pieces = List.of(
                "select",
                "from",
                "with",
                "as",
                "(",
                ")",
                "[",
                "'",
                "\"",
                "$$",
                "$a",
                "/*",
                "--",
                "\n",
                "e'\\",
                "u&\"\\",
                "?",
                "??",
                ";",
                ".",
                "1e",
                "=-",
                "t",
                "do",
                "set_config");
        for (int i = 0; i < 20_000; i++) {
            String sql = random.ints(random.nextInt(12), 0, pieces.size())
                    .mapToObj(pieces::get)
                    .collect(Collectors.joining(random.nextBoolean() ? " " : ""));
            assertThatCode(() -> Mentions.in(Lexer.split(sql))).as(sql).doesNotThrowAnyException();
        }
    }
}
