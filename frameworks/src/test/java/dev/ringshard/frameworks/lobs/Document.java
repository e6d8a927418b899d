package dev.ringshard.frameworks.lobs;

import jakarta.persistence.Entity;
import jakarta.persistence.Id;
import jakarta.persistence.Lob;
import jakarta.persistence.Table;
import java.sql.Blob;
import java.sql.Clob;

@Entity
@Table(name = "documents")
class Document {
    @Id
    Long id;

    String title;

    /** Its OID is in a text column. */
    @Lob
    String body;

    @Lob
    String summary;

    @Lob
    byte[] image;

    @Lob
    Blob attachment;

    @Lob
    Clob notes;
}
