package flightsql

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/base64"
	"log/slog"
	"runtime/debug"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/pgerror"
)

const authorization = "authorization"

// gate stands before every call, and finds out who is calling.
//
// A caller sends its user and password as Basic credentials, or the bearer
// token that a handshake gave it for them. A token is those credentials,
// encrypted. So the server keeps no list of tokens, and one stops opening
// sessions as soon as the password changes.
type gate struct {
	engine      *dfd.Engine
	tokens      cipher.AEAD
	connections connections
}

func newGate(engine *dfd.Engine) (*gate, error) {
	key := make([]byte, 32)
	_, _ = rand.Read(key) // it never fails
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	tokens, err := cipher.NewGCMWithRandomNonce(block)
	return &gate{engine: engine, tokens: tokens}, err
}

func (g *gate) unary(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (response any, err error) {
	err = g.admit(ctx, func(ctx context.Context) (err error) {
		response, err = handle(ctx, request)
		return err
	})
	return response, err
}

func (g *gate) stream(server any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
	if strings.HasSuffix(info.FullMethod, "/Handshake") {
		return statusOf(handle(server, stream))
	}
	return g.admit(stream.Context(), func(ctx context.Context) error { return handle(server, admitted{stream, ctx}) })
}

// admitted is a stream whose context holds its client.
type admitted struct {
	grpc.ServerStream
	ctx context.Context
}

func (s admitted) Context() context.Context { return s.ctx }

type clientKey struct{}

func clientOf(ctx context.Context) *client { return ctx.Value(clientKey{}).(*client) }

// admit runs a call for its client. A panic, as a malformed message can cause in Arrow, fails the call alone.
func (g *gate) admit(ctx context.Context, call func(context.Context) error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			slog.Error("a Flight SQL call panicked", "cause", cause, "stack", string(debug.Stack()))
			err = pgerror.Internal("the request could not be handled: %v", cause)
		}
		err = statusOf(err)
	}()
	c, err := g.client(ctx, headerOf(ctx))
	if err != nil {
		return err
	}
	return call(context.WithValue(ctx, clientKey{}, c))
}

func headerOf(ctx context.Context) string {
	if values := metadata.ValueFromIncomingContext(ctx, authorization); len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}

// client returns the client that sends header on the caller's connection, and logs it in if it is new.
func (g *gate) client(ctx context.Context, header string) (*client, error) {
	return connectionOf(ctx).client(header, func(address string) (*dfd.Session, error) {
		login, err := g.credentials(header)
		if err != nil {
			return nil, err
		}
		user, password, _ := strings.Cut(login, ":")
		if err := g.engine.Authenticate(ctx, user, password); err != nil {
			if header == "" && pgerror.CodeOf(err) == pgerror.InvalidPassword {
				return nil, pgerror.New(pgerror.InvalidAuthorization, "a user and a password are required")
			}
			return nil, err
		}
		return g.engine.NewSession(ctx, dfd.SessionOptions{User: user, Address: address})
	})
}

// credentials returns the user and the password in a header, with a colon between them.
func (g *gate) credentials(header string) (string, error) {
	scheme, encoded, _ := strings.Cut(header, " ")
	// Some clients pad their base64, and some do not.
	decoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "="))
	if strings.EqualFold(scheme, "Bearer") && err == nil {
		decoded, err = g.tokens.Open(nil, nil, decoded, nil)
	} else if header != "" && !strings.EqualFold(scheme, "Basic") {
		err = errBadHeader
	}
	if err != nil {
		return "", errBadHeader
	}
	return string(decoded), nil
}

var errBadHeader = pgerror.New(pgerror.InvalidAuthorization, "the authorization header holds neither a user and a password, nor a token from this node")

// handshaker adds the handshake to Flight SQL's calls.
type handshaker struct {
	flight.FlightServer
	gate *gate
}

// Handshake logs the caller in, and returns its token.
func (h handshaker) Handshake(stream flight.FlightService_HandshakeServer) error {
	login, err := h.gate.credentials(headerOf(stream.Context()))
	if err != nil {
		return err
	}
	token := "Bearer " + base64.RawStdEncoding.EncodeToString(h.gate.tokens.Seal(nil, nil, []byte(login), nil))
	if _, err := h.gate.client(stream.Context(), token); err != nil {
		return err
	}
	return stream.SendHeader(metadata.Pairs(authorization, token))
}
