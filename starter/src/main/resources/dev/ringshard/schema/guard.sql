-- Key and primary key types: ${types}. Naming them here makes sessions plan afresh when one changes.
BEGIN
    IF TG_OP = 'INSERT' THEN
        IF ringshard.settled(${newToken}) THEN
            RETURN NULL;
        END IF;
    ELSIF TG_OP = 'DELETE' THEN
        -- A row without a key is older than the guard. It may be deleted, or given a key.
        IF ringshard.settled(${oldToken}) IS NOT FALSE THEN
            RETURN NULL;
        END IF;
    ELSIF NEW.${key} <> OLD.${key} THEN
        RAISE EXCEPTION 'Ringshard: the shard key %.% cannot be changed', TG_TABLE_NAME, ${keyText}
            USING ERRCODE = 'RS003', HINT = 'Insert the row under its new key, and delete it under the old one.';
    ELSIF ringshard.settled(${newToken}) THEN
        RETURN NULL;
    END IF;

    IF TG_OP <> 'DELETE' THEN
        IF NEW.${key} IS NULL THEN
            RAISE EXCEPTION 'Ringshard: the shard key %.% cannot be null', TG_TABLE_NAME, ${keyText}
                USING ERRCODE = 'RS002', HINT = 'Give the row a key.';
        END IF;
        PERFORM ringshard.admit(${newToken}, ${id}, TG_TABLE_NAME, ROW(${newRowKey}));
    END IF;
    IF TG_OP = 'DELETE'
            OR (OLD.${key} IS NOT NULL AND pg_catalog.record_image_ne(ROW(${oldRowKey}), ROW(${newRowKey}))) THEN
        PERFORM ringshard.admit(${oldToken}, ${id}, TG_TABLE_NAME, ROW(${oldRowKey}));
    END IF;
    RETURN NULL;
END
