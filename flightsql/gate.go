package flightsql

import (
	"cmp"
	"context"
	"log/slog"
	"runtime/debug"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/pgerror"
)

// gate stands before every call, and finds out who is calling.
//
// A caller sends its user and password as Basic credentials, or the token that it
// was given for them. Every answer to a call without a token offers one.
type gate struct {
	engine *dfd.Engine
	logins *logins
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
	handled := false
	err := g.admit(stream.Context(), func(ctx context.Context) error {
		handled = true
		return handle(server, admitted{stream, ctx})
	})
	if !handled && strings.HasSuffix(info.FullMethod, "/DoPut") {
		// Arrow's Go client reports a bare EOF if it is refused before it has sent its first message.
		_ = stream.RecvMsg(new(flight.FlightData))
	}
	return err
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
	from := connectionOf(ctx)
	defer func() { from.lastCall.Store(new(time.Now())) }()
	h, err := g.headers(ctx)
	if err != nil {
		return err
	}
	l, err := g.login(ctx, h)
	if err != nil {
		return err
	}
	c, err := l.enter(ctx, from, h.database)
	if err != nil {
		return err
	}
	return call(context.WithValue(ctx, clientKey{}, c))
}

// headers returns those of a call, if its connection is admitted.
func (g *gate) headers(ctx context.Context) (headers, error) {
	if err := g.engine.Admit(ctx, connectionOf(ctx).Connection); err != nil {
		return headers{}, err
	}
	return headersOf(ctx)
}

// login returns the login that a call belongs to.
func (g *gate) login(ctx context.Context, h headers) (*login, error) {
	from := connectionOf(ctx)
	if token := cmp.Or(h.bearer, h.cookie); token != "" {
		l := g.logins.find(token)
		if l == nil {
			return nil, errSessionLost
		}
		// A cookie comes along by itself, also when its client has turned to another user.
		if !h.basic || h.user == l.user && h.password == l.password {
			return l, g.logins.resume(ctx, from, l, h.database)
		}
	}
	l, err := g.logins.identify(ctx, from, h.identity(from))
	if err != nil {
		return nil, h.explain(err)
	}
	return l, grpc.SetHeader(ctx, offerOf(l))
}

func (h headers) identity(from *connection) identity {
	return identity{host: from.host(), user: h.user, password: h.password, database: h.database}
}

// explain words the failure of a login that gave no password.
func (h headers) explain(err error) error {
	if !h.basic && pgerror.CodeOf(err) == pgerror.InvalidPassword {
		return pgerror.New(pgerror.InvalidAuthorization, "a user and a password are required")
	}
	return err
}

// handshaker adds the handshake to Flight SQL's calls.
type handshaker struct {
	flight.FlightServer
	gate *gate
}

// Handshake logs the caller in, and returns its token. One that has a token keeps it.
func (s handshaker) Handshake(stream flight.FlightService_HandshakeServer) error {
	ctx := stream.Context()
	h, err := s.gate.headers(ctx)
	if err != nil {
		return err
	}
	var l *login
	if from := connectionOf(ctx); h.bearer == "" {
		l, err = s.gate.logins.create(ctx, from, h.identity(from))
	} else {
		l, err = s.gate.login(ctx, h)
	}
	if err != nil {
		return h.explain(err)
	}
	return stream.SendHeader(offerOf(l))
}
