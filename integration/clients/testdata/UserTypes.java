import java.sql.*;
import java.util.Arrays;

/** Reads a row of every type and writes it back, often enough for the driver to turn to the binary form. */
public class UserTypes {
    public static void main(String[] args) throws Exception {
        try (Connection connection = DriverManager.getConnection(args[0], "dfd", args[1])) {
            connection.setAutoCommit(false);
            ResultSet columns = connection.getMetaData().getColumns(null, "public", "people", "%");
            while (columns.next()) {
                System.out.println(columns.getString("COLUMN_NAME") + " " + columns.getInt("DATA_TYPE") + " " + columns.getString("TYPE_NAME"));
            }
            ResultSet types = connection.getMetaData().getUDTs(null, "public", "%", null);
            while (types.next()) {
                System.out.println(types.getString("TYPE_NAME") + " " + types.getInt("DATA_TYPE") + " " + types.getString("REMARKS"));
            }
            PreparedStatement read = connection.prepareStatement("SELECT * FROM people WHERE id = ?");
            PreparedStatement write = connection.prepareStatement("INSERT INTO people VALUES (?" + ", ?".repeat(22) + ")");
            for (int id = 1; id < 80; id += 10) {
                read.setInt(1, id);
                ResultSet row = read.executeQuery();
                row.next();
                for (int i = 2; i <= 23; i++) {
                    Object value = row.getObject(i);
                    String type = row.getMetaData().getColumnTypeName(i);
                    System.out.println(type + " " + (value instanceof Array a ? Arrays.toString((Object[]) a.getArray()) : value));
                    if (value instanceof String) {
                        write.setObject(i, i == 3 ? "Berg" : value, Types.OTHER);
                    } else {
                        write.setObject(i, value);
                    }
                }
                write.setInt(1, id + 10);
                write.executeUpdate();
            }
            connection.rollback();
        }
    }
}
