package remote

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// Location is a path in a bucket, taken apart. The path ends with the key.
type Location struct{ Path, Bucket, Key string }

// Locate takes apart a path such as "s3://bucket/key".
func Locate(path string) Location {
	_, rest, _ := strings.Cut(path, "://")
	bucket, key, _ := strings.Cut(rest, "/")
	return Location{Path: path, Bucket: bucket, Key: key}
}

// prefix returns what the keys in the folder at l start with.
func (l Location) prefix() string {
	if l.Key == "" {
		return ""
	}
	return objstore.Join(l.Key, "")
}

// PageRequest asks for some of the keys in a bucket that start with a prefix.
type PageRequest struct {
	Location
	Prefix string
	// Recursive lists the keys at any depth, in place of their folders.
	Recursive bool
	// After, if set, lets the store leave out the keys that are not greater.
	After string
	// Token is the Next of the page before.
	Token string
	// Limit, if set, is the most entries that are wanted.
	Limit int32
}

// Page is a part of a listing. The Path of an entry is only its key, which ends with a slash for a folder.
type Page struct {
	Entries []objstore.Object
	// More says that there is another page, and Next is its token.
	More bool
	Next string
}

// Folders is the reading half of a store whose keys are flat. A folder is a prefix that ends with a slash.
type Folders struct {
	Locate func(path string) Location
	Get    Get
	// Page makes one request. Its errors may be [Transient].
	Page func(ctx context.Context, req PageRequest) (Page, error)
}

// Open implements [objstore.Store].
func (f Folders) Open(ctx context.Context, req objstore.OpenRequest) (objstore.Reader, error) {
	return Open(ctx, f.Get, req)
}

func isDenial(err error) bool {
	return err != nil && pgerror.CodeOf(err) == pgerror.InsufficientPrivilege
}

// Stat implements [objstore.Store].
func (f Folders) Stat(ctx context.Context, req objstore.StatRequest) (objstore.Object, error) {
	at := f.Locate(req.Path)
	found, err := objstore.Object{}, Missing(req.Path)
	named := at.Key != "" && !strings.HasSuffix(at.Key, "/")
	if named {
		found, err = Stat(ctx, f.Get, req.Path)
		// Some tools mark a folder with an empty object, and a policy for
		// "events/*" does not cover the key "events".
		mayBeFolder := err == nil && found.Size == 0 || errors.Is(err, fs.ErrNotExist) || isDenial(err)
		if !mayBeFolder {
			return found, err
		}
	}
	first, listErr := f.FirstKey(ctx, req.Path, at.prefix())
	switch {
	case listErr != nil && (!named || !isDenial(listErr)):
		return objstore.Object{}, listErr
	case first != "" || at.Key == "":
		return objstore.Object{Path: req.Path, Folder: true}, nil
	}
	return found, err
}

// FirstKey returns the first key in a path's bucket that starts with prefix, or "" if there is none.
func (f Folders) FirstKey(ctx context.Context, path, prefix string) (key string, err error) {
	req := PageRequest{Location: f.Locate(path), Prefix: prefix, Recursive: true, Limit: 1}
	err = f.visit(ctx, req, func(found objstore.Object) bool {
		key = found.Path
		return false
	})
	return key, err
}

// visit passes on the entries of each page, until yield returns false.
func (f Folders) visit(ctx context.Context, req PageRequest, yield func(objstore.Object) bool) error {
	for {
		var page Page
		err := Retry(ctx, func() (err error) {
			page, err = f.Page(ctx, req)
			return err
		})
		if err != nil {
			return err
		}
		for _, entry := range page.Entries {
			if !yield(entry) {
				return nil
			}
		}
		if !page.More {
			return nil
		}
		if page.Next == "" || page.Next == req.Token {
			return Failed("list", req.Path, errors.New("the store cuts the listing short, with no way to go on"))
		}
		req.Token = page.Next
	}
}

// List implements [objstore.Store].
func (f Folders) List(ctx context.Context, req objstore.ListRequest) ([]objstore.Object, error) {
	return f.collect(ctx, req, false)
}

// ListTree implements [objstore.TreeLister].
func (f Folders) ListTree(ctx context.Context, req objstore.ListRequest) ([]objstore.Object, error) {
	return f.collect(ctx, req, true)
}

func (f Folders) collect(ctx context.Context, req objstore.ListRequest, recursive bool) ([]objstore.Object, error) {
	at, self := f.Locate(req.Path), objstore.Join(req.Path, "")
	root := objstore.Join(strings.TrimSuffix(req.Path, at.Key), "")
	page := PageRequest{Location: at, Prefix: at.prefix(), Recursive: recursive, After: f.Locate(req.After).Key}
	var objects []objstore.Object
	err := f.visit(ctx, page, func(found objstore.Object) bool {
		found.Path = root + found.Path
		if folder, ok := strings.CutSuffix(found.Path, "/"); ok {
			found = objstore.Object{Path: folder, Folder: true}
		}
		if len(found.Path) > len(self) && found.Path > req.After && (!recursive || !found.Folder) {
			objects = append(objects, found)
		}
		return true
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(objects, func(a, b objstore.Object) int { return strings.Compare(a.Path, b.Path) })
	return slices.Compact(objects), nil
}
