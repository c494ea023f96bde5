package delta

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// parallelReads is how many small files are read at once.
const parallelReads = 16

// action is a line of a commit, or a row of a checkpoint. The protocol
// has readers ignore the actions and the fields that they do not know.
type action struct {
	Add        *fileAction `json:"add"`
	Remove     *fileAction `json:"remove"`
	Metadata   *metadata   `json:"metaData"`
	Protocol   *protocol   `json:"protocol"`
	Sidecar    *sidecar    `json:"sidecar"`
	CommitInfo *commitInfo `json:"commitInfo"`
}

type fileAction struct {
	Path string `json:"path"`
	Size int64  `json:"size"`
	// Modified is only compared, so its type does not matter.
	Modified json.RawMessage `json:"modificationTime"`
	// PartitionValues has an empty string for NULL, which the protocol makes the same.
	PartitionValues map[string]string `json:"partitionValues"`
	DeletionVector  *deletionVector   `json:"deletionVector"`
	// Stats is JSON. A checkpoint may have ParsedStats in its place.
	Stats       string          `json:"stats"`
	ParsedStats json.RawMessage `json:"stats_parsed"`
}

type metadata struct {
	ID     string `json:"id"`
	Format struct {
		Provider string `json:"provider"`
	} `json:"format"`
	Schema           string            `json:"schemaString"`
	PartitionColumns []string          `json:"partitionColumns"`
	Configuration    map[string]string `json:"configuration"`
}

type sidecar struct {
	Path string `json:"path"`
}

// commitInfo has whatever its writer liked, so no field's type is certain.
type commitInfo struct {
	Operation         json.RawMessage `json:"operation"`
	InCommitTimestamp json.RawMessage `json:"inCommitTimestamp"`
}

type protocol struct {
	ReaderVersion  int      `json:"minReaderVersion"`
	ReaderFeatures []string `json:"readerFeatures"`
}

// readerFeatures are those that a table may ask for.
var readerFeatures = []string{
	"columnMapping", "deletionVectors", "timestampNtz", "typeWidening", "typeWidening-preview", "v2Checkpoint",
	"vacuumProtocolCheck", "variantType", "variantType-preview", "variantShredding", "variantShredding-preview",
}

// check refuses a table that asks more of its readers than this one knows.
func (p *protocol) check(root string) error {
	if p.ReaderVersion < 1 || p.ReaderVersion > 3 {
		return pgerror.Unsupported("Delta Lake reader version %d, which the table at \"%s\" needs,", p.ReaderVersion, root)
	}
	for _, feature := range p.ReaderFeatures {
		if !slices.Contains(readerFeatures, feature) {
			return pgerror.Unsupported("Delta Lake reader feature \"%s\", which the table at \"%s\" needs,", feature, root)
		}
	}
	return nil
}

// mapsColumns reports whether the table's mode of column mapping counts.
func (p *protocol) mapsColumns() bool {
	return p.ReaderVersion == 2 || slices.Contains(p.ReaderFeatures, "columnMapping")
}

// readJSON returns the actions of a commit, or of a checkpoint in JSON.
func (l *log) readJSON(ctx context.Context, file string) ([]action, error) {
	data, err := objstore.Get(ctx, l.store, file)
	if err != nil {
		return nil, err
	}
	var actions []action
	for decoder := json.NewDecoder(bytes.NewReader(data)); ctx.Err() == nil; {
		var a action
		switch err := decoder.Decode(&a); {
		case errors.Is(err, io.EOF) && actions == nil:
			return nil, damaged(file, "it is empty")
		case errors.Is(err, io.EOF):
			return actions, nil
		case err != nil:
			return nil, damaged(file, "action %d: %v", len(actions)+1, err)
		}
		actions = append(actions, a)
	}
	return nil, context.Cause(ctx)
}

// eachCommit visits commits in order, and reads several at once.
func (l *log) eachCommit(ctx context.Context, commits []logFile, visit func(logFile, []action) error) error {
	for batch := range slices.Chunk(commits, parallelReads) {
		actions := make([][]action, len(batch))
		group, ctx := errgroup.WithContext(ctx)
		for i, commit := range batch {
			group.Go(func() (err error) {
				actions[i], err = l.readJSON(ctx, commit.Path)
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
		for i, commit := range batch {
			if err := visit(commit, actions[i]); err != nil {
				return err
			}
		}
	}
	return nil
}
