package s3

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io/fs"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/objstore/internal/remote"
)

func (s *store) Put(ctx context.Context, req objstore.PutRequest) error {
	_, err := s.put(ctx, req)
	return err
}

// put writes an object with one request, and returns its version.
func (s *store) put(ctx context.Context, req objstore.PutRequest) (version string, err error) {
	o := parse(req.Path)
	in := s3.PutObjectInput{Bucket: &o.bucket, Key: &o.key, IfNoneMatch: ifNoneMatch(req.IfAbsent)}
	in.ContentMD5, in.ChecksumCRC32 = o.checksum(req.Data)
	doubt, err := s.publish(ctx, o, func(client *s3.Client, option func(*s3.Options)) error {
		in.Body = bytes.NewReader(req.Data)
		out, err := client.PutObject(ctx, &in, option, unsignedPayload)
		if err == nil {
			version = versionOf(out.ETag)
		}
		return err
	})
	if doubt == nil {
		return version, err
	}
	if !errors.Is(err, fs.ErrExist) {
		return "", doubt
	}
	// The object that is in the way may be the one that an earlier attempt wrote.
	found, readErr := objstore.Get(ctx, s, req.Path)
	if readErr != nil {
		return "", doubt
	} else if !bytes.Equal(found, req.Data) {
		return "", err
	}
	object, err := remote.Stat(ctx, s.get, req.Path)
	return object.Version, err
}

// publish is call for a request that makes an object visible. If it fails after
// an attempt that may have taken effect, doubt is the error of that attempt, and
// err does not prove that the object was not written.
func (s *store) publish(ctx context.Context, o object, send request) (doubt, err error) {
	err = remote.Retry(ctx, func() error {
		got, err := s.attempt(ctx, "write", o, send)
		if got.inDoubt() && got.transient() {
			doubt = remote.Lasting(err)
		}
		return err
	})
	if err == nil {
		return nil, nil
	}
	return doubt, err
}

func ifNoneMatch(ifAbsent bool) *string {
	if ifAbsent {
		return aws.String("*")
	}
	return nil
}

// checksum returns the one header that guards data on its way to o. Every store
// checks an MD5, apart from a directory bucket, and not all know a CRC.
func (o object) checksum(data []byte) (contentMD5, checksumCRC32 *string) {
	if o.inDirectoryBucket() {
		sum := binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE(data))
		return nil, aws.String(base64.StdEncoding.EncodeToString(sum))
	}
	sum := md5.Sum(data)
	return aws.String(base64.StdEncoding.EncodeToString(sum[:])), nil
}

// unsignedPayload saves hashing the data a second time. Its checksum is signed.
func unsignedPayload(o *s3.Options) {
	o.APIOptions = append(o.APIOptions, v4.SwapComputePayloadSHA256ForUnsignedPayloadMiddleware)
}
