// Package azure is Azure Blob Storage and Data Lake Storage as an [objstore.Store].
// A location has one of these forms, with any of the schemes az, abfss and wasbs:
//
//	az://container/key
//	abfss://container@account.dfs.core.windows.net/key
//	az://account.blob.core.windows.net/container/key
//
// The account, its endpoint and its key or SAS come from the variables that Azure's
// command line reads, such as AZURE_STORAGE_CONNECTION_STRING. With neither a key
// nor a SAS, it uses DefaultAzureCredential, and is anonymous if that finds nothing.
// A table's options are:
//
//	endpoint   the URL of an account's blob service, which gets no token or SAS of the node's
//	anonymous  "true" sends no credentials
//
// All requests use the Blob API, which accounts with a hierarchical namespace serve too.
package azure

import (
	"bytes"
	"context"
	"crypto/md5"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/objstore/internal/remote"
)

// folderKey names the metadata of the empty blob that stands for a folder in a hierarchical namespace.
const folderKey = "hdi_isfolder"

func valueOf[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}

func versionOf(etag *azcore.ETag) string { return strings.Trim(string(valueOf(etag)), `"`) }

// metadataOf ignores the case of the key, which a header does not keep.
func metadataOf(metadata map[string]*string, key string) string {
	for name, value := range metadata {
		if strings.EqualFold(name, key) {
			return valueOf(value)
		}
	}
	return ""
}

func isFolder(metadata map[string]*string) bool {
	return strings.EqualFold(metadataOf(metadata, folderKey), "true")
}

func (s *service) blob(at remote.Location) (*blockblob.Client, error) {
	c, err := s.container(at.Path)
	if err != nil {
		return nil, err
	}
	return c.NewBlockBlobClient(at.Key), nil
}

func (s *service) Get(ctx context.Context, at remote.Location, req remote.Request) (remote.Response, error) {
	client, err := s.blob(at)
	if err != nil {
		return remote.Response{}, err
	}
	in := blob.DownloadStreamOptions{Range: blob.HTTPRange{Offset: req.Offset, Count: req.Length}}
	if req.Version != "" {
		condition := blob.ModifiedAccessConditions{IfMatch: new(azcore.ETag(`"` + req.Version + `"`))}
		in.AccessConditions = &blob.AccessConditions{ModifiedAccessConditions: &condition}
	}
	out, err := client.DownloadStream(ctx, &in)
	if err != nil {
		return remote.Response{}, err
	}
	got := remote.Response{Body: out.Body, Object: objstore.Object{
		Path: at.Path, Folder: isFolder(out.Metadata), Size: max(valueOf(out.ContentLength), 0),
		Version: versionOf(out.ETag), Modified: valueOf(out.LastModified),
	}}
	got.ReadRange(http.Header{"Content-Range": {valueOf(out.ContentRange)}})
	return got, nil
}

func (s *service) Page(ctx context.Context, req remote.PageRequest) (remote.Page, error) {
	client, err := s.container(req.Path)
	if err != nil {
		return remote.Page{}, err
	}
	in := container.ListBlobsFlatOptions{Include: container.ListBlobsInclude{Metadata: true}}
	if req.Prefix != "" {
		in.Prefix = &req.Prefix
	}
	if req.Token != "" {
		in.Marker = &req.Token
	}
	if req.Limit > 0 {
		in.MaxResults = &req.Limit
	}
	if req.Recursive {
		out, err := client.NewListBlobsFlatPager(&in).NextPage(ctx)
		if err != nil {
			return remote.Page{}, err
		}
		if out.ContainerName == nil {
			return remote.Page{}, remote.NotAListing(req.Path)
		}
		return pageOf(valueOf(out.Segment).BlobItems, nil, out.NextMarker), nil
	}
	children := container.ListBlobsHierarchyOptions{Include: in.Include, Prefix: in.Prefix, Marker: in.Marker}
	out, err := client.NewListBlobsHierarchyPager("/", &children).NextPage(ctx)
	if err != nil {
		return remote.Page{}, err
	}
	if out.ContainerName == nil {
		return remote.Page{}, remote.NotAListing(req.Path)
	}
	segment := valueOf(out.Segment)
	return pageOf(segment.BlobItems, segment.BlobPrefixes, out.NextMarker), nil
}

func pageOf(items []*container.BlobItem, prefixes []*container.BlobPrefix, next *string) remote.Page {
	page := remote.Page{More: valueOf(next) != "", Next: valueOf(next)}
	for _, item := range items {
		properties := valueOf(item.Properties)
		entry := objstore.Object{
			Path: valueOf(item.Name), Size: max(valueOf(properties.ContentLength), 0),
			Version: versionOf(properties.ETag), Modified: valueOf(properties.LastModified),
		}
		if isFolder(item.Metadata) {
			entry.Path = objstore.Join(entry.Path, "")
		}
		page.Entries = append(page.Entries, entry)
	}
	for _, prefix := range prefixes {
		page.Entries = append(page.Entries, objstore.Object{Path: valueOf(prefix.Name)})
	}
	return page
}

func conditionsOf(w remote.Write) *blob.AccessConditions {
	if !w.IfAbsent {
		return nil
	}
	condition := blob.ModifiedAccessConditions{IfNoneMatch: new(azcore.ETagAny)}
	return &blob.AccessConditions{ModifiedAccessConditions: &condition}
}

func (s *service) Put(ctx context.Context, w remote.Write, data []byte) (string, error) {
	client, err := s.blob(w.Location)
	if err != nil {
		return "", err
	}
	sum := md5.Sum(data)
	out, err := client.Upload(ctx, streaming.NopCloser(bytes.NewReader(data)), &blockblob.UploadOptions{
		Metadata: map[string]*string{remote.MarkKey: &w.Mark}, AccessConditions: conditionsOf(w),
		TransactionalValidation: blob.TransferValidationTypeMD5(sum[:]),
	})
	return versionOf(out.ETag), err
}

func (s *service) Upload(ctx context.Context, w remote.Write, body io.Reader) (string, error) {
	const partsInFlight = 3
	client, err := s.blob(w.Location)
	if err != nil {
		return "", err
	}
	retries := policy.RetryOptions{MaxRetries: remote.Attempts - 1, RetryDelay: 50 * time.Millisecond}
	out, err := client.UploadStream(policy.WithRetryOptions(ctx, retries), body, &blockblob.UploadStreamOptions{
		BlockSize: remote.PartSize, Concurrency: partsInFlight,
		Metadata: map[string]*string{remote.MarkKey: &w.Mark}, AccessConditions: conditionsOf(w),
		TransactionalValidation: blob.TransferValidationTypeComputeCRC64(),
	})
	return versionOf(out.ETag), err
}

func (s *service) Mark(ctx context.Context, at remote.Location) (mark, version string, err error) {
	client, err := s.blob(at)
	if err != nil {
		return "", "", err
	}
	out, err := client.GetProperties(ctx, nil)
	return metadataOf(out.Metadata, remote.MarkKey), versionOf(out.ETag), err
}

func (s *service) Delete(ctx context.Context, at remote.Location) error {
	client, err := s.blob(at)
	if err == nil {
		_, err = client.Delete(ctx, nil)
	}
	return err
}

func (*service) Refusal(err error) remote.Refusal {
	answer, ok := errors.AsType[*azcore.ResponseError](err)
	if !ok {
		return remote.Refusal{}
	}
	return remote.Refusal{
		Status: answer.StatusCode, Code: answer.ErrorCode,
		NoBucket: bloberror.HasCode(err, bloberror.ContainerNotFound),
		Exists:   bloberror.HasCode(err, bloberror.BlobAlreadyExists, bloberror.ConditionNotMet),
	}
}
