package dev.ringshard.frameworks.shop.sql;

import dev.ringshard.ShardKey;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.ibatis.annotations.Delete;
import org.apache.ibatis.annotations.Insert;
import org.apache.ibatis.annotations.Mapper;
import org.apache.ibatis.annotations.Options;
import org.apache.ibatis.annotations.Select;
import org.apache.ibatis.annotations.SelectKey;
import org.apache.ibatis.annotations.Update;
import org.apache.ibatis.cursor.Cursor;

@Mapper
interface NoteMapper {
    final class Note {
        Long id;
        long customerId;
        String body;

        Note() {}

        Note(long customerId, String body) {
            this.customerId = customerId;
            this.body = body;
        }
    }

    @Insert("INSERT INTO customers (name) VALUES (#{name})")
    @Options(useGeneratedKeys = true, keyProperty = "id", keyColumn = "id")
    void insertCustomer(Map<String, Object> customer);

    @Insert("INSERT INTO sellers VALUES (#{id}, #{name})")
    @SelectKey(statement = "SELECT nextval('sellers_seq')", keyProperty = "id", before = true, resultType = long.class)
    void insertSeller(Map<String, Object> seller);

    @Insert("INSERT INTO notes (customer_id, body) VALUES (#{customerId}, #{body})")
    @Options(useGeneratedKeys = true, keyProperty = "id")
    void insert(Note note);

    @Insert("""
            <script>
              INSERT INTO notes (customer_id, body) VALUES
              <foreach collection="notes" item="note" separator=",">(#{note.customerId}, #{note.body})</foreach>
            </script>
            """)
    int insertAll(List<Note> notes);

    @Select("SELECT * FROM notes WHERE id = #{id}")
    Optional<Note> find(long id);

    @Select("""
            <script>
              SELECT body FROM notes
              <where>
                <if test="customerId != null">customer_id = #{customerId}</if>
                <if test="body != null">AND body LIKE #{body}</if>
              </where>
              ORDER BY body
            </script>
            """)
    List<String> search(Long customerId, String body);

    @Select("SELECT body FROM notes WHERE customer_id = #{customerId} ORDER BY body")
    @Options(fetchSize = 1)
    Cursor<String> scan(long customerId);

    /** The sum hides the key from the statement, so only the annotation gives it. */
    @Select("SELECT count(*) FROM notes WHERE customer_id + 0 = #{customerId}")
    int count(@ShardKey long customerId);

    @Update("UPDATE notes SET body = #{body} WHERE id = #{id}")
    int rewrite(long id, String body);

    @Delete("DELETE FROM notes WHERE id = #{id}")
    int delete(long id);
}
