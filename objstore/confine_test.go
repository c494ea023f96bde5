package objstore

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/dfd-sql/dfd/pgerror"
)

func TestPathsAreJudgedWhereTheyLead(t *testing.T) {
	root := t.TempDir()
	at := func(path string) string { return root + "/" + path }
	err := errors.Join(os.Mkdir(at("in"), 0o777), os.Mkdir(at("inner"), 0o777),
		os.WriteFile(at("in/file"), nil, 0o666), os.WriteFile(at("inner/file"), nil, 0o666))
	for link, target := range map[string]string{
		"door": "in", "in/near": "file", "in/far": "../inner/file", "in/folder": at("inner"),
		"in/dangling": "../inner/new", "in/ring": "ring", "inner/back": "../in/file",
	} {
		err = errors.Join(err, os.Symlink(target, at(link)))
	}
	if err != nil {
		t.Fatal(err)
	}
	store, err := (&Resolver{Allowed: []string{at("door/")}}).Resolve(t.Context(), ResolveRequest{Location: at("in")})
	if err != nil {
		t.Fatal(err)
	}
	const denied = pgerror.InsufficientPrivilege
	for path, want := range map[string]pgerror.Code{
		"in/file": "", "door/file": "", "in/near": "", "inner/back": "", "inner/../in/file": "", "in/missing/file": pgerror.UndefinedFile,
		"inner/file": denied, "inner/missing": denied, "in/../inner/file": denied, "in/missing/../../inner/file": denied,
		"in/far": denied, "in/folder/file": denied, "in/folder/../inner/file": denied, "in/dangling": denied, "in/ring": denied,
	} {
		_, opening := Get(t.Context(), store, at(path))
		_, stating := store.Stat(t.Context(), StatRequest{Path: at(path)})
		if pgerror.CodeOf(opening) != want || pgerror.CodeOf(stating) != want {
			t.Errorf("%s: got %v and %v, want the code %q", path, opening, stating, want)
		}
	}
	for _, path := range []string{"inner/new", "in/folder/new/file", "in/dangling", "inner/back"} {
		_, creating := store.Create(t.Context(), CreateRequest{Path: at(path)})
		for _, err := range []error{creating, store.Put(t.Context(), PutRequest{Path: at(path)}), store.Delete(t.Context(), DeleteRequest{Path: at(path)})} {
			if pgerror.CodeOf(err) != denied {
				t.Errorf("changing %s gave %v", path, err)
			}
		}
	}
	if _, err := store.List(t.Context(), ListRequest{Path: at("in/folder")}); pgerror.CodeOf(err) != denied {
		t.Errorf("listing through a link gave %v", err)
	}
	if err := store.Put(t.Context(), PutRequest{Path: at("in/new/file")}); err != nil {
		t.Error(err)
	}
	if left, _ := filepath.Glob(at("inner/*")); len(left) != 2 {
		t.Errorf("the folder out of bounds now holds %v", left)
	}
}

func TestURLsStayBeneathTheirPrefix(t *testing.T) {
	connect := func(context.Context, ResolveRequest) (Store, error) { return Disk{}, nil } // never used
	r := &Resolver{
		Schemes: map[string]Connector{"s3": connect, "https": connect},
		Allowed: []string{"s3://lake/open/", "https://data.example"},
	}
	for _, tt := range []struct {
		location, option, value string
		allowed                 bool
	}{
		{location: "s3://lake/open", allowed: true},
		{location: "S3://lake/open/100%/*.parquet", allowed: true},
		{location: "https://data.example/a.csv", option: SecretOption, value: "me:word@?key=a/b", allowed: true},
		{location: "s3://lake/open/a", option: "endpoint", value: "https://data.example", allowed: true},
		{location: "s3://lake/opener"},
		{location: "s3://lake/open*"},
		{location: "s3://lake/open?/a"},
		{location: "s3://lake/open/../shut"},
		{location: "s3://lake/open/a", option: "endpoint", value: "https://other.example"},
		{location: "https://data.example/%2e%2e/a"},
		{location: "https://data.example.other.example/a"},
		{location: "https://data.example@other.example/a"},
		{location: "https://data.example/a", option: SecretOption, value: "other.example#@"},
		{location: "https://data.example/a", option: SecretOption, value: "other."},
		{location: "/lake/open"},
	} {
		_, err := r.Resolve(t.Context(), ResolveRequest{Location: tt.location, Options: map[string]string{tt.option: tt.value}})
		if tt.allowed && err != nil || !tt.allowed && pgerror.CodeOf(err) != pgerror.InsufficientPrivilege {
			t.Errorf("%+v: got %v", tt, err)
		}
	}
}
