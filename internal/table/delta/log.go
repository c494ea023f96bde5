package delta

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dfd-sql/dfd/internal/cache"
	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// log is one statement's way to a table.
type log struct {
	root    string
	options map[string]string
	// identity stands for the root and the options.
	identity cache.Fingerprint
	stores   *objstore.Resolver
	store    objstore.Store
	cache    *table.Cache
}

func (l *log) folder() string { return objstore.Join(l.root, "_delta_log") }

// prefix is how the paths of a version's files start.
func (l *log) prefix(version int64) string { return fmt.Sprintf("%s/%020d", l.folder(), version) }

// storeOf fails for a location that is outside the allowed paths.
func (l *log) storeOf(ctx context.Context, location string) (objstore.Store, error) {
	return l.stores.Resolve(ctx, objstore.ResolveRequest{Location: location, Options: l.options})
}

func damaged(file, format string, args ...any) error {
	return pgerror.New(pgerror.DataCorrupted, "Delta Lake file \"%s\" is damaged: %s", file, fmt.Sprintf(format, args...))
}

// schemePrefix matches the start of an absolute URI. In a relative one, such a colon is escaped.
var schemePrefix = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]*:/`)

// resolve returns the location that a URI in the log means, if it is relative to a folder.
func resolve(folder, uri string) (string, error) {
	plain, err := url.PathUnescape(uri)
	if err != nil || plain == "" {
		return "", fmt.Errorf("\"%s\" is not a valid path", uri)
	}
	switch scheme := schemePrefix.FindString(uri); {
	case scheme == "" && plain[0] != '/':
		return objstore.Join(folder, plain), nil
	case scheme == "" && table.IsRemote(folder):
		protocol, rest, _ := strings.Cut(folder, "://")
		host, _, _ := strings.Cut(rest, "/")
		return protocol + "://" + host + plain, nil
	case scheme == "":
		return plain, nil
	case scheme == "file:/":
		return table.UsualSpelling("file:" + path.Clean(plain[len("file:"):])), nil
	case scheme == "s3a:/", scheme == "s3n:/": // These are Hadoop's names for S3.
		return "s3:/" + plain[len(scheme):], nil
	case !strings.HasPrefix(plain[len(scheme):], "/"):
		return "", pgerror.Unsupported("the path \"%s\"", uri)
	}
	return plain, nil
}

// logFile is a commit, or a part of a checkpoint.
type logFile struct {
	objstore.Object
	version int64
}

// checkpoint has all the parts of one.
type checkpoint []logFile

func (c checkpoint) version() int64 { return c[0].version }

// contents is what a log holds from some version on, in the order of the versions.
type contents struct {
	commits     []logFile
	checkpoints []checkpoint
}

// logName matches a commit, and a checkpoint that is classic, in parts or named by a
// UUID. Compacted logs only repeat commits, so they are passed over.
var logName = regexp.MustCompile(
	`^(\d{20})\.(?:json|(checkpoint)\.(?:parquet|\d{10}\.(\d{10})\.parquet|[0-9a-fA-F-]{36}\.(?:json|parquet)))$`)

// list leaves out the checkpoints that their writers have not finished.
func (l *log) list(ctx context.Context, from int64) (contents, error) {
	objects, err := l.store.List(ctx, objstore.ListRequest{Path: l.folder(), After: l.prefix(from)})
	if err != nil {
		return contents{}, err
	}
	type partedKey struct{ version, parts int64 }
	parted := map[partedKey]checkpoint{}
	var c contents
	for _, object := range objects {
		match := logName.FindStringSubmatch(path.Base(object.Path))
		if match == nil || object.Folder {
			continue
		}
		version, err := strconv.ParseInt(match[1], 10, 63)
		if err != nil {
			return contents{}, damaged(object.Path, "its version is too large")
		}
		file := logFile{object, version}
		switch {
		case match[2] == "":
			c.commits = append(c.commits, file)
		case object.Size == 0:
		case match[3] == "":
			c.checkpoints = append(c.checkpoints, checkpoint{file})
		default:
			parts, _ := strconv.ParseInt(match[3], 10, 64) // Ten digits always fit.
			key := partedKey{version, parts}
			parted[key] = append(parted[key], file)
			if int64(len(parted[key])) == parts {
				c.checkpoints = append(c.checkpoints, parted[key])
			}
		}
	}
	return c, nil
}

// listRecent lists as much of the log as it takes to replay a version.
func (l *log) listRecent(ctx context.Context, version int64) (contents, error) {
	// This file is only a hint, which writers may leave stale or torn.
	var last struct{ Version int64 }
	data, err := objstore.Get(ctx, l.store, objstore.Join(l.folder(), "_last_checkpoint"))
	if err == nil && json.Unmarshal(data, &last) == nil && (version == latest || version >= last.Version) {
		c, err := l.list(ctx, last.Version)
		if err != nil || c.checkpointFor(version) != nil {
			return c, err
		}
	}
	return l.list(ctx, 0)
}

// newest returns the greatest version, or -1 if there is none.
func (c contents) newest() int64 {
	version := int64(-1)
	if n := len(c.commits); n > 0 {
		version = c.commits[n-1].version
	}
	if last := c.checkpointFor(latest); last != nil {
		version = max(version, last.version())
	}
	return version
}

// checkpointFor returns the last checkpoint that is not after a version, or nil.
func (c contents) checkpointFor(version int64) checkpoint {
	for _, found := range slices.Backward(c.checkpoints) {
		if version == latest || found.version() <= version {
			return found
		}
	}
	return nil
}

// between returns the commits from first on, up to last or to the first that is missing.
func (c contents) between(first, last int64) (commits []logFile, whole bool) {
	for _, commit := range c.commits {
		if commit.version == first+int64(len(commits)) && commit.version <= last {
			commits = append(commits, commit)
		}
	}
	return commits, first+int64(len(commits)) > last
}

// has reports whether a file is in the log, as it was.
func (c contents) has(file logFile) bool {
	same := func(f logFile) bool { return f.Path == file.Path && f.Version == file.Version && f.Size == file.Size }
	return slices.ContainsFunc(c.commits, same) ||
		slices.ContainsFunc(c.checkpoints, func(parts checkpoint) bool { return same(parts[0]) })
}

func (l *log) errNoTable() error {
	return pgerror.New(pgerror.UndefinedFile, "there is no Delta Lake table at \"%s\": folder \"%s\" has no commit",
		l.root, l.folder())
}

// segment returns the files that give a version: a checkpoint, or nil, and the commits after it.
func (l *log) segment(ctx context.Context, version int64) (checkpoint, []logFile, error) {
	c, err := l.listRecent(ctx, version)
	if err != nil {
		return nil, nil, err
	}
	switch newest := c.newest(); {
	case newest < 0:
		return nil, nil, l.errNoTable()
	case version > newest:
		return nil, nil, pgerror.New(pgerror.InvalidParameterValue,
			"the table at \"%s\" has no version %d; its latest is %d", l.root, version, newest)
	case version == latest:
		version = newest
	}
	start, first := c.checkpointFor(version), int64(0)
	if start != nil {
		first = start.version() + 1
	}
	commits, whole := c.between(first, version)
	if !whole {
		return nil, nil, pgerror.New(pgerror.UndefinedFile,
			"version %d of the table at \"%s\" needs file \"%s.json\", which is missing",
			version, l.root, l.prefix(first+int64(len(commits))))
	}
	return start, commits, nil
}
