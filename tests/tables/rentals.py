"""A schema for a shop that lends tools, with what a real one declares, for MariaDB."""

_TOUCHED = "touched TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP"

RENTALS = (
    f"""CREATE TABLE branch (
        branch_id TINYINT UNSIGNED NOT NULL AUTO_INCREMENT PRIMARY KEY,
        code CHAR(3) NOT NULL, town VARCHAR(50) NOT NULL DEFAULT 'King''s Lynn', {_TOUCHED},
        UNIQUE KEY by_code (code))""",
    f"""CREATE TABLE tool (
        tool_id SMALLINT UNSIGNED NOT NULL AUTO_INCREMENT PRIMARY KEY,
        title VARCHAR(128) NOT NULL, notes TEXT DEFAULT NULL, made YEAR DEFAULT NULL,
        days TINYINT UNSIGNED NOT NULL DEFAULT 3, rate DECIMAL(4,2) NOT NULL DEFAULT 4.99,
        grade ENUM('home', 'trade', 'heavy-duty') DEFAULT 'home',
        extras SET('case', 'charger', 'spare blade') DEFAULT NULL,
        weekly DECIMAL(6,2) AS (rate * 7) STORED, {_TOUCHED},
        CONSTRAINT rate_is_positive CHECK (rate > 0),
        KEY by_title (title), FULLTEXT KEY by_words (title, notes))""",
    f"""CREATE TABLE member (
        member_id SMALLINT UNSIGNED NOT NULL AUTO_INCREMENT PRIMARY KEY,
        branch_id TINYINT UNSIGNED NOT NULL, surname VARCHAR(45) NOT NULL,
        email VARCHAR(50) DEFAULT NULL, active BOOLEAN NOT NULL DEFAULT TRUE, photo BLOB,
        joined DATETIME NOT NULL, {_TOUCHED}, KEY by_name (surname, email),
        CONSTRAINT member_branch FOREIGN KEY (branch_id) REFERENCES branch (branch_id)
            ON DELETE RESTRICT ON UPDATE CASCADE)""",
    f"""CREATE TABLE loan (
        loan_id INT NOT NULL AUTO_INCREMENT PRIMARY KEY, lent DATETIME NOT NULL,
        tool_id SMALLINT UNSIGNED NOT NULL, member_id SMALLINT UNSIGNED, {_TOUCHED},
        UNIQUE KEY once (lent, tool_id),
        CONSTRAINT loan_tool FOREIGN KEY (tool_id) REFERENCES tool (tool_id) ON DELETE CASCADE,
        CONSTRAINT loan_member FOREIGN KEY (member_id) REFERENCES member (member_id)
            ON DELETE SET NULL ON UPDATE CASCADE)""",
    """CREATE TABLE stock (
        branch_id TINYINT UNSIGNED NOT NULL, tool_id SMALLINT UNSIGNED NOT NULL,
        PRIMARY KEY (branch_id, tool_id))""",
    "INSERT INTO branch (code) VALUES ('KLY'), ('ELY')",
    "INSERT INTO tool (title, extras) VALUES ('drill', 'case,charger'), ('saw', NULL)",
    "INSERT INTO member (branch_id, surname, joined) VALUES (1, 'Ames', '2024-03-01 09:00:00')",
    "INSERT INTO loan (lent, tool_id, member_id) VALUES ('2024-03-02 10:00:00', 2, 1)",
    "INSERT INTO stock VALUES (1, 1), (2, 2)",
)
