-- Follows family.sql. What keeps this role from moving a table's rows exactly as they are.
SELECT format('is not owned by role %I. Make it the owner, or a member of the owner.', current_user), listed
FROM family JOIN pg_class USING (oid) WHERE NOT pg_has_role(relowner, 'USAGE')
UNION
SELECT format('forces row-level security, which would hide rows from the copy. Run: ALTER ROLE %I BYPASSRLS.', current_user), listed
FROM family WHERE row_security_active(oid)
UNION
SELECT format('has trigger %I enabled as ALWAYS or REPLICA, so it would fire again for moved rows. Enable it plainly.', tgname), listed
FROM family JOIN pg_trigger ON tgrelid = family.oid WHERE tgenabled IN ('A', 'R') AND tgname NOT LIKE 'ringshard\_%'
UNION
SELECT format('has rule %I enabled as ALWAYS or REPLICA, so it would apply to moved rows. Enable it plainly.', rulename), listed
FROM family JOIN pg_rewrite ON ev_class = family.oid WHERE ev_enabled IN ('A', 'R')
UNION
SELECT 'is unlogged, so a crash during the move would empty its copy unnoticed. Run ALTER TABLE ... SET LOGGED.', listed
FROM family JOIN pg_class USING (oid) WHERE relpersistence = 'u'
ORDER BY 1
