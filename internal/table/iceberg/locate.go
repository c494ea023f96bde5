package iceberg

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dfd-sql/dfd/internal/cache"
	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// mostFileBytes bounds a file of metadata, which is read whole.
const mostFileBytes = 1 << 30

var errTooLarge = pgerror.New(pgerror.ProgramLimitExceeded, "it has more than %d MB of metadata", mostFileBytes>>20)

// root is one metadata file, with the means to reach the files that it names.
type root struct {
	*metadata
	format  *Format
	stores  *objstore.Resolver
	options map[string]string
	path    string
	// folder is where the table now is, or "" if the metadata file lies outside it.
	folder string
}

func blame(path string, err error) error { return format.Blame("Iceberg", path, err) }

func (f *Format) findRoot(ctx context.Context, spec table.Spec) (*root, error) {
	r := &root{format: f, stores: spec.Stores, options: spec.Options}
	store, err := r.stores.Resolve(ctx, objstore.ResolveRequest{Location: spec.Location, Options: r.options})
	if err != nil {
		return nil, err
	}
	var file objstore.Object
	var others []objstore.Object
	if strings.HasSuffix(strings.TrimSuffix(spec.Location, ".gz"), ".json") {
		file, err = store.Stat(ctx, objstore.StatRequest{Path: spec.Location})
	} else {
		file, others, err = latestMetadata(ctx, store, objstore.Join(spec.Location, "metadata"))
	}
	if err != nil {
		return nil, err
	}
	r.path = file.Path
	if folder, ok := strings.CutSuffix(file.Path, "/metadata/"+path.Base(file.Path)); ok {
		r.folder = folder
	}
	r.metadata, err = f.metadata.Get(ctx, r.keyOfListed(file), func(ctx context.Context) (*metadata, error) {
		return r.readMetadata(ctx, file.Path)
	})
	if err != nil {
		return nil, err
	}
	return r, r.checkSuccessors(ctx, others)
}

func (r *root) keyOfListed(file objstore.Object) cache.Fingerprint {
	var key cache.Digest
	table.DigestOptions(&key, r.options)
	table.DigestObject(&key, file)
	return key.Sum()
}

func (r *root) readMetadata(ctx context.Context, location string) (*metadata, error) {
	data, err := r.read(ctx, location)
	if err != nil {
		return nil, err
	}
	m, err := parseMetadata(data)
	return m, blame(location, err)
}

// metadataName matches v7.metadata.json and 00007-UUID.metadata.json, compressed or not.
var metadataName = regexp.MustCompile(`^v?(\d{1,18})(-[^.]*)?(\.gz)?\.metadata\.json(\.gz)?$`)

// latestMetadata returns the metadata file of the highest number. A hint is written after its
// file and may lag, so it only shows that the latest is missing, or which of two rivals won.
// It also returns the files that may be the latest of other tables.
func latestMetadata(
	ctx context.Context, store objstore.Store, folder string,
) (objstore.Object, []objstore.Object, error) {
	var none objstore.Object
	text, err := objstore.Get(ctx, store, objstore.Join(folder, "version-hint.text"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return none, nil, err
	}
	hint := strings.TrimSuffix(strings.TrimSpace(string(text)), ".metadata.json") + ".metadata.json"
	children, err := store.List(ctx, objstore.ListRequest{Path: folder})
	if err != nil {
		return none, nil, err
	}
	var latest []objstore.Object
	highest := int64(0)
	for _, child := range children {
		if n := versionOf(path.Base(child.Path)); n > highest {
			latest, highest = []objstore.Object{child}, n
		} else if n == highest {
			latest = append(latest, child)
		}
	}
	hinted := slices.IndexFunc(latest, func(o objstore.Object) bool { return path.Base(o.Path) == hint })
	switch {
	case versionOf(hint) > highest:
		return none, nil, pgerror.New(pgerror.UndefinedFile,
			"file \"%s/version-hint.text\" names version %d, whose metadata file is missing", folder, versionOf(hint))
	case len(latest) == 0:
		return none, nil, pgerror.New(pgerror.UndefinedFile, "folder \"%s\" has no Iceberg metadata file", folder)
	case len(latest) > 1 && hinted < 0:
		return none, nil, pgerror.New(pgerror.DataCorrupted,
			"files \"%s\" and \"%s\" both claim to be the table's latest version", latest[0].Path, latest[1].Path).
			WithHint("Only its catalog knows which was committed. Give that file as the location.")
	}
	file := latest[max(hinted, 0)]
	return file, otherEnds(children, file), nil
}

// versionOf returns the number in the name of a metadata file, or -1.
func versionOf(name string) int64 {
	if !strings.Contains(name, ".metadata.json") {
		return -1
	}
	match := metadataName.FindStringSubmatch(name)
	if match == nil {
		return -1
	}
	n, _ := strconv.ParseInt(match[1], 10, 64) // The pattern admits only numbers that fit.
	return n
}

// locate returns where a recorded path leads, now that the table may have moved.
func (r *root) locate(recorded string) string {
	recorded = table.UsualSpelling(recorded)
	rest, within := strings.CutPrefix(recorded, r.Location)
	if within && r.folder != "" && strings.HasPrefix(rest, "/") {
		return r.folder + rest
	}
	return recorded
}

func (r *root) storeOf(ctx context.Context, location string) (objstore.Store, error) {
	isOwn := location == r.path || r.folder != "" && strings.HasPrefix(location, r.folder+"/")
	switch {
	case isOwn:
	case r.options[objstore.SecretOption] != "":
		return nil, pgerror.Unsupported("file \"%s\", outside the folder that the URL's credentials are for", location)
	case objstore.Scheme(location) == "" && !filepath.IsAbs(location):
		return nil, blame(r.path, fmt.Errorf("the path \"%s\" is neither absolute nor in its table", location))
	}
	return r.stores.Resolve(ctx, objstore.ResolveRequest{Location: location, Options: r.options})
}

// check fails unless the table may name a file. Neither a cache nor a worker can tell:
// the one serves other tables too, and the other may also read the warehouse.
func (r *root) check(ctx context.Context, location string) error {
	isConfined := r.stores != nil && r.stores.Allowed != nil
	if !isConfined && r.folder != "" && strings.HasPrefix(location, r.folder+"/") {
		return nil
	}
	_, err := r.storeOf(ctx, location)
	return err
}

// keyOf returns the key under which what a file holds is cached.
func (r *root) keyOf(location string, numbers ...int64) cache.Fingerprint {
	var d cache.Digest
	d.Strings(r.UUID, r.Location, r.folder, location)
	table.DigestOptions(&d, r.options)
	d.Ints(numbers...)
	return d.Sum()
}

// read returns all of a file.
func (r *root) read(ctx context.Context, location string) ([]byte, error) {
	file, err := r.open(ctx, location)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := readRange(file, 0, file.Size())
	return data, blame(location, err)
}

func (r *root) open(ctx context.Context, location string) (objstore.Reader, error) {
	store, err := r.storeOf(ctx, location)
	if err != nil {
		return nil, err
	}
	return store.Open(ctx, objstore.OpenRequest{Path: location})
}

func readRange(file objstore.Reader, offset, length int64) ([]byte, error) {
	switch {
	case offset < 0 || length <= 0 || offset > file.Size()-length:
		return nil, format.ErrCutShort
	case length > mostFileBytes:
		return nil, errTooLarge
	}
	data := make([]byte, length)
	return data, format.ReadFull(file, data, offset)
}
