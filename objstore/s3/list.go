package s3

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/objstore/internal/remote"
)

// prefix returns what the keys in the folder o start with.
func (o object) prefix() string {
	if o.key == "" {
		return ""
	}
	return objstore.Join(o.key, "")
}

// list visits keys and prefixes, a page at a time, until visit returns false. The
// Path of each is only its key.
func (s *store) list(ctx context.Context, o object, in s3.ListObjectsV2Input, visit func(objstore.Object) bool) error {
	in.Bucket = &o.bucket
	in.EncodingType = types.EncodingTypeUrl // XML cannot hold every key
	for {
		var page *s3.ListObjectsV2Output
		if err := s.call(ctx, "list", o, func(client *s3.Client, option func(*s3.Options)) (err error) {
			page, err = client.ListObjectsV2(ctx, &in, option)
			return err
		}); err != nil {
			return err
		}
		entries, err := entriesOf(page)
		if err != nil {
			return remote.Failed("list", o.path, err)
		}
		for _, entry := range entries {
			if !visit(entry) {
				return nil
			}
		}
		if !aws.ToBool(page.IsTruncated) {
			return nil
		}
		next := aws.ToString(page.NextContinuationToken)
		if next == "" || next == aws.ToString(in.ContinuationToken) {
			return remote.Failed("list", o.path, errors.New("the store cuts the listing short, with no way to go on"))
		}
		in.ContinuationToken = &next
	}
}

func entriesOf(page *s3.ListObjectsV2Output) (entries []objstore.Object, err error) {
	// The SDK takes any XML, or none, for an empty listing.
	if page.IsTruncated == nil && page.Name == nil {
		return nil, errors.New("the answer is not a listing")
	}
	for _, o := range page.Contents {
		entries = append(entries, describe(aws.ToString(o.Key), o.Size, o.ETag, o.LastModified))
	}
	for _, folder := range page.CommonPrefixes {
		entries = append(entries, objstore.Object{Path: aws.ToString(folder.Prefix)})
	}
	if page.EncodingType != types.EncodingTypeUrl {
		return entries, nil
	}
	for i := range entries {
		if entries[i].Path, err = url.QueryUnescape(entries[i].Path); err != nil {
			return nil, err
		}
	}
	return entries, nil
}

// firstKey returns the first key that starts with prefix, or "" if there is none.
func (s *store) firstKey(ctx context.Context, o object, prefix string) (key string, err error) {
	in := s3.ListObjectsV2Input{Prefix: &prefix, MaxKeys: aws.Int32(1)}
	err = s.list(ctx, o, in, func(found objstore.Object) bool {
		key = found.Path
		return false
	})
	return key, err
}

func (s *store) List(ctx context.Context, req objstore.ListRequest) ([]objstore.Object, error) {
	return s.collect(ctx, req, false)
}

// ListTree implements [objstore.TreeLister].
func (s *store) ListTree(ctx context.Context, req objstore.ListRequest) ([]objstore.Object, error) {
	return s.collect(ctx, req, true)
}

func (s *store) collect(ctx context.Context, req objstore.ListRequest, recursive bool) ([]objstore.Object, error) {
	o, self := parse(req.Path), objstore.Join(req.Path, "")
	root := objstore.Join(strings.TrimSuffix(req.Path, o.key), "")
	in := s3.ListObjectsV2Input{Prefix: aws.String(o.prefix())}
	if !recursive {
		in.Delimiter = aws.String("/")
	}
	if after := parse(req.After).key; after != "" && !o.inDirectoryBucket() {
		in.StartAfter = &after
	}
	var objects []objstore.Object
	err := s.list(ctx, o, in, func(found objstore.Object) bool {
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
