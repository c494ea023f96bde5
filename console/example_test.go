package console_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/console"
)

// A program can put the console beside its own pages.
func Example() {
	warehouse, err := os.MkdirTemp("", "warehouse")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(warehouse)
	engine, err := dfd.Open(context.Background(), dfd.Options{Warehouse: warehouse, Password: "a long one"})
	if err != nil {
		log.Panic(err)
	}
	defer engine.Close()

	web := console.New(engine, console.Options{Hosts: []string{"tools.example.com"}})
	defer web.Close()
	mux := http.NewServeMux()
	mux.Handle("/sql/", http.StripPrefix("/sql", web))

	for _, url := range []string{"http://tools.example.com/sql/", "http://elsewhere.example/sql/"} {
		response := httptest.NewRecorder()
		mux.ServeHTTP(response, httptest.NewRequest(http.MethodGet, url, nil))
		fmt.Println(url, response.Code)
	}
	// Output:
	// http://tools.example.com/sql/ 200
	// http://elsewhere.example/sql/ 403
}
