package s3

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/dfd-sql/dfd/objstore/internal/remote"
)

// request makes one call of the SDK, and passes the option on to it.
type request func(client *s3.Client, option func(*s3.Options)) error

// call makes a request, and makes it again while it fails for a passing reason.
func (s *store) call(ctx context.Context, verb string, o object, send request) error {
	return remote.Retry(ctx, func() error {
		_, err := s.attempt(ctx, verb, o, send)
		return err
	})
}

// attempt makes a request, in the bucket's own region, and explains its
// failure, which may be [remote.Transient]. It repeats the request only where
// the store has refused it, and another region or identity may do better.
func (s *store) attempt(ctx context.Context, verb string, o object, send request) (answer, error) {
	redirected, reconsidered := false, false
	for {
		id, err := s.identities.get(ctx)
		if err != nil {
			return answer{}, err
		}
		region := s.regionOf(o.bucket)
		if err = sendIn(region, id.Client, send); err == nil {
			return answer{}, nil
		}
		got := answerOf(err)
		if ctx.Err() != nil {
			return got, context.Cause(ctx)
		}
		if !redirected && got.misdirected() && got.region != region {
			redirected = true
			s.setRegion(o.bucket, got.region)
			continue
		}
		if !reconsidered && got.denied() {
			reconsidered = true
			again, err := s.identities.reconsider(ctx, id, got.code)
			if err != nil {
				return got, err
			} else if again {
				continue
			}
		}
		err = s.explain(verb, o, id, got)
		if got.transient() {
			err = remote.Transient(err)
		}
		return got, err
	}
}

func sendIn(region string, client *s3.Client, send request) error {
	var session expressSession
	err := send(client, func(o *s3.Options) {
		o.Region = region
		if o.ExpressCredentials != nil {
			session.provider = o.ExpressCredentials
			o.ExpressCredentials = &session
		}
	})
	if session.err != nil {
		return session.err
	}
	return err
}

// expressSession keeps the error of opening a session with a directory bucket,
// of which the SDK would return only the text.
type expressSession struct {
	provider s3.ExpressCredentialsProvider
	err      error
}

func (e *expressSession) Retrieve(ctx context.Context, bucket string) (credentials aws.Credentials, err error) {
	credentials, e.err = e.provider.Retrieve(ctx, bucket)
	return credentials, e.err
}

func (s *store) regionOf(bucket string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if region, moved := s.regions[bucket]; moved {
		return region
	}
	return s.destination.config.Region
}

func (s *store) setRegion(bucket, region string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.regions[bucket] = region
}
