package s3_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/objstore/s3"
)

// An engine has this connector already. A program can also use it by itself.
func ExampleConnector() {
	standIn := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "", time.Now(), strings.NewReader("the contents of "+r.URL.Path))
	}))
	defer standIn.Close()

	ctx, location := context.Background(), "s3://lake/notes.txt"
	options := map[string]string{"endpoint": standIn.URL, "anonymous": "true"}
	store, err := s3.Connector()(ctx, objstore.ResolveRequest{Location: location, Options: options})
	if err != nil {
		log.Panic(err)
	}
	contents, err := objstore.Get(ctx, store, location)
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(string(contents))
	// Output: the contents of /lake/notes.txt
}
