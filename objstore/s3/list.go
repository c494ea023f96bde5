package s3

import (
	"context"
	"net/url"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/objstore/internal/remote"
)

// page is the Page of [remote.Folders].
func (s *store) page(ctx context.Context, req remote.PageRequest) (remote.Page, error) {
	o := parse(req.Path)
	// XML cannot hold every key.
	in := s3.ListObjectsV2Input{Bucket: &o.bucket, Prefix: &req.Prefix, EncodingType: types.EncodingTypeUrl}
	if !req.Recursive {
		in.Delimiter = aws.String("/")
	}
	if req.After != "" && !o.inDirectoryBucket() {
		in.StartAfter = &req.After
	}
	if req.Token != "" {
		in.ContinuationToken = &req.Token
	}
	if req.Limit > 0 {
		in.MaxKeys = &req.Limit
	}
	var out *s3.ListObjectsV2Output
	_, err := s.attempt(ctx, "list", o, func(client *s3.Client, option func(*s3.Options)) (err error) {
		out, err = client.ListObjectsV2(ctx, &in, option)
		return err
	})
	if err != nil {
		return remote.Page{}, err
	}
	// The SDK takes any XML, or none, for an empty listing.
	if out.IsTruncated == nil && out.Name == nil {
		return remote.Page{}, remote.NotAListing(req.Path)
	}
	var page remote.Page
	if page.Entries, err = entriesOf(out); err != nil {
		return remote.Page{}, remote.Failed("list", req.Path, err)
	}
	page.More, page.Next = aws.ToBool(out.IsTruncated), aws.ToString(out.NextContinuationToken)
	return page, nil
}

func entriesOf(page *s3.ListObjectsV2Output) (entries []objstore.Object, err error) {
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
