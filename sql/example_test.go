package sql_test

import (
	"fmt"

	"github.com/dfd-sql/dfd/sql"
)

func ExampleParse() {
	statements, err := sql.Parse("SELECT ';';SELECT * FROM 'events/*.parquet'")
	if err != nil {
		fmt.Println(err)
	}
	for _, statement := range statements {
		fmt.Println(statement.Text)
	}
	// Output:
	// SELECT ';'
	// SELECT * FROM 'events/*.parquet'
}
