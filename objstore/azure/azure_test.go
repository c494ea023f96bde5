package azure

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/objstore/internal/remote"
	"github.com/dfd-sql/dfd/pgerror"
)

// These tests cover what an emulator does not do as Azure does. "make test-stores" has the rest.

// setEnvironment replaces Azure's variables with some of the form "SUFFIX=value".
func setEnvironment(t *testing.T, variables ...string) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AZURE_") {
			t.Setenv(name, "")
		}
	}
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv("AZURE_STORAGE_"+name, value)
	}
}

func connect(t *testing.T, path string, options map[string]string) (objstore.Store, error) {
	own := func(context.Context) (remote.Token, error) { return remote.Token{Value: "own"}, nil }
	return connector(own)(t.Context(), objstore.ResolveRequest{Location: path, Options: options})
}

func TestWhoGetsWhichCredentials(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		scheme, _, _ := strings.Cut(r.Header.Get("Authorization"), ":")
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(r.URL.Path+" "+scheme+r.URL.RawQuery))
	}))
	defer server.Close()
	endpoint, key, sas := "SERVICE_ENDPOINT="+server.URL+"/acme", "KEY=a2V5", "SAS_TOKEN=?sig=own"
	elsewhere := map[string]string{"endpoint": server.URL + "/other"}
	for _, c := range []struct {
		environment []string
		path        string
		options     map[string]string
		want        string
	}{
		{[]string{endpoint}, "az://lake/a b", nil, "/acme/lake/a b Bearer own"},
		{[]string{endpoint, key}, "abfss://lake@acme.dfs.core.windows.net/f", nil, "/acme/lake/f SharedKey acme"},
		{[]string{endpoint, sas}, "az://acme.blob.core.windows.net/lake/f", nil, "/acme/lake/f sig=own"},
		{[]string{"CONNECTION_STRING=BlobEndpoint=" + server.URL + "/acme;SharedAccessSignature=sig=a%3D", key},
			"az://lake/f", nil, "/acme/lake/f sig=a%3D"},
		{[]string{endpoint, key}, "az://lake/f", map[string]string{"anonymous": "true"}, "/acme/lake/f "},
		{[]string{endpoint}, "az://lake/f", elsewhere, "/other/lake/f "},
		{[]string{endpoint, sas}, "az://lake/f", elsewhere, "/other/lake/f "},
		{[]string{endpoint, key}, "abfss://lake@other.dfs.core.windows.net/f", elsewhere, "/other/lake/f "},
		{[]string{endpoint, key}, "abfss://lake@acme.dfs.core.windows.net/f",
			map[string]string{vendedSAS + "acme.dfs.core.windows.net": "sig=lent", vendedSAS + "other": "sig=no"},
			"/acme/lake/f sig=lent"},
	} {
		setEnvironment(t, c.environment...)
		store, err := connect(t, c.path, c.options)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := objstore.Get(t.Context(), store, c.path); string(got) != c.want {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}

func TestWhereAContainerIs(t *testing.T) {
	for _, c := range []struct{ variable, path, want string }{
		{"ACCOUNT=acme", "az://lake/f", "https://acme.blob.core.windows.net/lake"},
		{"ACCOUNT=acme", "wasbs://lake@b.blob.core.chinacloudapi.cn", "https://b.blob.core.chinacloudapi.cn/lake"},
		{"CONNECTION_STRING=AccountName=acme;EndpointSuffix=stack", "az://lake", "https://acme.blob.stack/lake"},
		{"CONNECTION_STRING=UseDevelopmentStorage=true", "az://lake", "http://127.0.0.1:10000/devstoreaccount1/lake"},
		{"CONNECTION_STRING=AccountName=acme;SharedAccessSignature=sig=1", "abfss://lake@b.dfs.core.windows.net/f",
			"https://b.blob.core.windows.net/lake"},
	} {
		setEnvironment(t, c.variable)
		configured, err := configuredAccount()
		if err != nil {
			t.Fatal(err)
		}
		if got, err := (&service{configured: configured}).container(c.path); err != nil || got.URL() != c.want {
			t.Errorf("%+v: got %v, %v", c, got, err)
		}
	}
}

func TestBadLocations(t *testing.T) {
	setEnvironment(t)
	for path, want := range map[string]string{
		"az://lake/f":                      "names no storage account",
		"az:///f":                          "not a valid container name",
		"abfss://lake@127.0.0.1/f":         "not the host of a storage account",
		"abfss://lake@a.dfs.example.net/f": "not the host of a storage account",
		"az://lake/f?sv=1&sig=secret":      `"az://lake/f" cannot carry credentials`,
	} {
		_, err := connect(t, path, nil)
		if pgerror.CodeOf(err) != pgerror.InvalidParameterValue || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", path, err)
		}
	}
}

func TestTheFoldersOfAHierarchicalNamespaceAreNotFiles(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("comp") != "list" {
			w.Header().Set("X-Ms-Meta-Hdi_isfolder", "true")
			return
		}
		fmt.Fprint(w, map[string]string{
			"t/": `<EnumerationResults ContainerName="lake"><Blobs><Blob><Name>t/d</Name>
				<Metadata><hdi_isfolder>true</hdi_isfolder></Metadata></Blob></Blobs>
				<NextMarker>2</NextMarker></EnumerationResults>`,
			"t/2": `<EnumerationResults ContainerName="lake"><Blobs>
				<Blob><Name>t/d/f</Name></Blob></Blobs></EnumerationResults>`,
			"empty/": `<EnumerationResults ContainerName="lake"><Blobs/></EnumerationResults>`,
			"odd/":   `<html></html>`,
		}[r.FormValue("prefix")+r.FormValue("marker")])
	}))
	defer server.Close()
	setEnvironment(t, "SERVICE_ENDPOINT="+server.URL+"/acme", "KEY=a2V5")
	store, err := connect(t, "az://lake", nil)
	if err != nil {
		t.Fatal(err)
	}
	got, err := store.(objstore.TreeLister).ListTree(t.Context(), objstore.ListRequest{Path: "az://lake/t"})
	if len(got) != 1 || got[0].Path != "az://lake/t/d/f" {
		t.Errorf("got %v, %v", got, err)
	}
	if got, err := store.Stat(t.Context(), objstore.StatRequest{Path: "az://lake/empty"}); !got.Folder {
		t.Errorf("got %v, %v", got, err)
	}
	if got, err := store.List(t.Context(), objstore.ListRequest{Path: "az://lake/odd"}); err == nil {
		t.Errorf("got %v", got)
	}
}
