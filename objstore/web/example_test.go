package web_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/objstore/web"
)

// An engine has this connector already. A program can also use it by itself.
func ExampleConnector() {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "signed with ", r.FormValue("signature"))
	}))
	defer site.Close()

	ctx := context.Background()
	path, secret := objstore.CutSecret(site.URL + "/notes.txt?signature=abc")
	store, err := web.Connector()(ctx, objstore.ResolveRequest{Location: path, Options: map[string]string{objstore.SecretOption: secret}})
	if err != nil {
		log.Panic(err)
	}
	contents, err := objstore.Get(ctx, store, path)
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(string(contents))
	// Output: signed with abc
}
