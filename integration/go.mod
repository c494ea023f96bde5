module github.com/dfd-sql/dfd/integration

go 1.26.0
