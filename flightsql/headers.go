package flightsql

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"net/http"
	"strings"

	"google.golang.org/grpc/metadata"

	"github.com/dfd-sql/dfd/pgerror"
)

const (
	authorizationHeader = "authorization"
	databaseHeader      = "database"
	// sessionCookie holds the token, for the clients that keep cookies.
	sessionCookie = "arrow_flight_session_id"
)

var errBadHeader = pgerror.New(pgerror.InvalidAuthorization,
	"the authorization header holds neither a user and a password, nor a token")

// headers are what a call says of its caller.
type headers struct {
	user, password string
	// basic says that the user and the password were given.
	basic          bool
	bearer, cookie string
	database       string
}

func headersOf(ctx context.Context) (h headers, err error) {
	h.database = lastValue(ctx, databaseHeader)
	request := http.Request{Header: http.Header{"Cookie": metadata.ValueFromIncomingContext(ctx, "cookie")}}
	if cookie, err := request.Cookie(sessionCookie); err == nil {
		h.cookie = cookie.Value
	}
	switch scheme, value, _ := strings.Cut(lastValue(ctx, authorizationHeader), " "); {
	case scheme == "":
	case strings.EqualFold(scheme, "Bearer") && isToken(value):
		h.bearer = value
	case strings.EqualFold(scheme, "Basic"):
		// Some clients pad their base64, and some do not.
		decoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(value, "="))
		if err != nil {
			return h, errBadHeader
		}
		h.user, h.password, _ = strings.Cut(string(decoded), ":")
		h.basic = true
	default:
		return h, errBadHeader
	}
	return h, nil
}

func isToken(text string) bool { return len(text) == tokenLength }

var tokenLength = len(rand.Text())

func lastValue(ctx context.Context, header string) string {
	if values := metadata.ValueFromIncomingContext(ctx, header); len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}

// offerOf returns the headers that give a client its token, in both forms that drivers send back.
func offerOf(l *login) metadata.MD {
	return metadata.Pairs(authorizationHeader, "Bearer "+l.token, "set-cookie", sessionCookie+"="+l.token)
}

// withdrawal makes a client forget its cookie.
func withdrawal() metadata.MD { return metadata.Pairs("set-cookie", sessionCookie+"=; Max-Age=0") }
