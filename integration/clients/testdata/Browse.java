import java.io.StringReader;
import java.math.BigDecimal;
import java.sql.*;
import java.time.LocalDateTime;
import org.postgresql.PGConnection;

/** Does what a database tool does, and prints all that it sees. */
public class Browse {
    public static void main(String[] args) throws Exception {
        try (Connection connection = DriverManager.getConnection(args[0], "dfd", args[1])) {
            metadata(connection.getMetaData());
            everyType(connection);
            writes(connection);
            cancel(connection);
        }
        System.out.println("done");
    }

    static void metadata(DatabaseMetaData meta) throws SQLException {
        print(meta.getSchemas(null, "s%"), "TABLE_SCHEM");
        print(meta.getTables(null, "shop", "%", null), "TABLE_NAME", "TABLE_TYPE", "REMARKS");
        print(meta.getColumns(null, "%d Schema", "%", "%"), "COLUMN_NAME", "DATA_TYPE", "TYPE_NAME", "COLUMN_SIZE", "DECIMAL_DIGITS");
        print(meta.getColumns(null, "shop", "customers", "%"), "COLUMN_NAME", "ORDINAL_POSITION", "COLUMN_DEF", "NULLABLE", "IS_AUTOINCREMENT");
        print(meta.getPrimaryKeys(null, "shop", "orders"), "COLUMN_NAME", "PK_NAME");
        print(meta.getImportedKeys(null, "shop", "orders"), "PKTABLE_NAME", "FKCOLUMN_NAME", "DELETE_RULE", "DEFERRABILITY");
        print(meta.getIndexInfo(null, "shop", "orders", false, true), "INDEX_NAME", "NON_UNIQUE", "COLUMN_NAME", "ASC_OR_DESC", "FILTER_CONDITION");
        print(meta.getTablePrivileges(null, "public", "nothing"), "GRANTEE", "PRIVILEGE", "IS_GRANTABLE");
    }

    /** The driver switches to a named statement and to binary results at the fifth run. */
    static void everyType(Connection connection) throws SQLException {
        try (var query = connection.prepareStatement("SELECT * FROM \"Odd Schema\".\"Every Type\" WHERE i > ? OR i IS NULL ORDER BY i")) {
            query.setInt(1, 0);
            for (int run = 0; run < 7; run++) {
                print(query.executeQuery(), "select", "Small", "big", "r", "d", "n", "fixed", "t", "c", "day", "tm", "tz", "ts", "tstz",
                        "span", "u", "j", "jb", "ints", "grid", "amounts");
            }
        }
    }

    static void writes(Connection connection) throws Exception {
        connection.setAutoCommit(false);
        try (var insert = connection.prepareStatement("INSERT INTO shop.orders (customer, price, placed) VALUES (2, ?, ?)", new String[] {"id"})) {
            for (int i = 1; i <= 12; i++) {
                insert.setBigDecimal(1, BigDecimal.valueOf(i * 111, 2));
                insert.setObject(2, LocalDateTime.of(2025, i, 1, 12, 0));
                insert.addBatch();
            }
            insert.executeBatch();
            print(insert.getGeneratedKeys(), "id");
        }
        Savepoint before = connection.setSavepoint();
        try (var statement = connection.createStatement()) {
            statement.execute("UPDATE shop.orders SET price = -11");
        } catch (SQLException refusal) {
            System.out.println(refusal.getSQLState());
            connection.rollback(before);
        }
        System.out.println(connection.unwrap(PGConnection.class).getCopyAPI().copyIn("COPY nothing FROM STDIN", new StringReader("1\n2\n")));
        connection.commit();
        try (var statement = connection.createStatement()) {
            statement.setFetchSize(4);
            print(statement.executeQuery("SELECT * FROM monthly"), "month", "revenue", "buyers");
        }
        connection.setAutoCommit(true);
    }

    static void cancel(Connection connection) throws SQLException {
        try (var statement = connection.createStatement()) {
            statement.setQueryTimeout(1);
            statement.execute("SELECT pg_sleep(600)");
        } catch (SQLException canceled) {
            System.out.println(canceled.getSQLState() + " " + connection.isValid(0));
        }
    }

    static void print(ResultSet rows, String... columns) throws SQLException {
        while (rows.next()) {
            for (String column : columns) {
                System.out.print(rows.getString(column) + "|");
            }
            System.out.println();
        }
    }
}
