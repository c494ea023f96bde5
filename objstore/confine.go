package objstore

import (
	"context"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dfd-sql/dfd/pgerror"
)

// bounds are the prefixes of [Resolver.Allowed].
type bounds []string

// confine returns a store that refuses every path out of bounds. It checks each
// call, so a link is judged wherever a glob or a folder leads to it.
func (b bounds) confine(ctx context.Context, req ResolveRequest, connect Connector) (Store, error) {
	if err := b.check(req.Location); err != nil {
		return nil, err
	}
	// Another endpoint makes an allowed URL mean another server's bucket.
	if endpoint := req.Options["endpoint"]; endpoint != "" {
		if err := b.check(endpoint); err != nil {
			return nil, err
		}
	}
	// So does a user and password that has the end of a host in it.
	if user, _, _ := strings.Cut(req.Options[SecretOption], "?"); user != "" && (strings.ContainsAny(user, `/\#`) || !strings.HasSuffix(user, "@")) {
		return nil, errOutOfBounds(req.Location)
	}
	req.CheckRedirect = b.check
	store, err := connect(ctx, req)
	if err != nil {
		return nil, err
	}
	if lister, ok := store.(TreeLister); ok {
		return confinedTree{confined{store, b}, lister}, nil
	}
	return confined{store, b}, nil
}

// Permit fails with 42501 if a location is out of bounds. It is for what is reached without a store.
func (r *Resolver) Permit(location string) error {
	if r == nil || r.Allowed == nil {
		return nil
	}
	return bounds(r.Allowed).check(location)
}

// check says the same of a location out of bounds whether or not it exists.
func (b bounds) check(location string) error {
	if resolved, ok := canonical(location); ok && slices.ContainsFunc(b, func(prefix string) bool { return within(resolved, prefix) }) {
		return nil
	}
	return errOutOfBounds(location)
}

func errOutOfBounds(location string) error {
	return pgerror.New(pgerror.InsufficientPrivilege, "permission denied for \"%s\": it is outside the allowed paths", Redact(location)).
		WithHint("The server's --allow-path lists the folders and URLs that SQL may use. Symbolic links count where they lead.")
}

// within reports whether a canonical location is prefix, or beneath it. A prefix
// is resolved each time, since it may be a link that is pointed elsewhere.
func within(location, prefix string) bool {
	prefix, ok := canonical(prefix)
	rest, found := strings.CutPrefix(location, strings.TrimSuffix(prefix, "/"))
	return ok && found && (rest == "" || rest[0] == '/' || rest[0] == '?' && strings.HasPrefix(location, "http"))
}

// canonical returns the one spelling of a location, if it has one. A URL with
// ".." has none, because servers differ on what that means.
func canonical(location string) (string, bool) {
	scheme := Scheme(location)
	if scheme == "" {
		const mostLinks = 40
		path, ok := followLinks(location, mostLinks)
		return filepath.ToSlash(path), ok
	}
	rest := location[len(scheme):]
	plain, err := url.PathUnescape(rest)
	if err != nil && !strings.HasPrefix(scheme, "http") {
		plain, err = rest, nil // an object's key may hold a bare %
	}
	segments := strings.FieldsFunc(plain, func(r rune) bool { return strings.ContainsRune(`/\?#;`, r) })
	return scheme + rest, err == nil && !slices.Contains(segments, "..")
}

// followLinks resolves the links and dots in an absolute path, whose end need
// not exist yet.
func followLinks(path string, budget int) (string, bool) {
	resolved, err := filepath.EvalSymlinks(path)
	folder, name := filepath.Split(strings.TrimRight(filepath.ToSlash(path), "/"))
	if err == nil || name == "" || name == ".." || budget == 0 {
		return resolved, err == nil && filepath.IsAbs(resolved)
	}
	folder, ok := followLinks(folder, budget)
	if !ok {
		return "", false
	}
	target, err := os.Readlink(filepath.Join(folder, name))
	switch {
	case err != nil:
		return filepath.Join(folder, name), !errors.Is(err, fs.ErrPermission)
	case filepath.IsAbs(target):
		return followLinks(target, budget-1)
	}
	return followLinks(folder+"/"+target, budget-1)
}

// confined does not embed its store, so that a method added to [Store] cannot slip past it.
type confined struct {
	store  Store
	bounds bounds
}

func (c confined) Stat(ctx context.Context, req StatRequest) (Object, error) {
	if err := c.bounds.check(req.Path); err != nil {
		return Object{}, err
	}
	return c.store.Stat(ctx, req)
}

// List keeps the links that lead out of bounds. Whoever follows one is refused,
// where leaving it out would lose its rows in silence.
func (c confined) List(ctx context.Context, req ListRequest) ([]Object, error) {
	if err := c.bounds.check(req.Path); err != nil {
		return nil, err
	}
	return c.store.List(ctx, req)
}

func (c confined) Open(ctx context.Context, req OpenRequest) (Reader, error) {
	if err := c.bounds.check(req.Path); err != nil {
		return nil, err
	}
	return c.store.Open(ctx, req)
}

// Caches passes on whether the store reads through the disk cache.
func (c confined) Caches() bool {
	store, ok := c.store.(interface{ Caches() bool })
	return ok && store.Caches()
}

func (c confined) Create(ctx context.Context, req CreateRequest) (Writer, error) {
	if err := c.checkEntry(req.Path); err != nil {
		return nil, err
	}
	return c.store.Create(ctx, req)
}

func (c confined) Put(ctx context.Context, req PutRequest) error {
	if err := c.checkEntry(req.Path); err != nil {
		return err
	}
	return c.store.Put(ctx, req)
}

func (c confined) Delete(ctx context.Context, req DeleteRequest) error {
	if err := c.checkEntry(req.Path); err != nil {
		return err
	}
	return c.store.Delete(ctx, req)
}

type confinedTree struct {
	confined
	lister TreeLister
}

func (c confinedTree) ListTree(ctx context.Context, req ListRequest) ([]Object, error) {
	if err := c.bounds.check(req.Path); err != nil {
		return nil, err
	}
	return c.lister.ListTree(ctx, req)
}

// checkEntry is for changes. These replace a link and not what it leads to, so
// the link itself must be within bounds too.
func (c confined) checkEntry(path string) error {
	if err := c.bounds.check(path); err != nil || Scheme(path) != "" {
		return err
	}
	if _, err := os.Readlink(path); err != nil {
		return nil
	}
	return c.bounds.check(filepath.Dir(path))
}
