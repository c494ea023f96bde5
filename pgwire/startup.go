package pgwire

import (
	"crypto/tls"
	"encoding/binary"
	"log/slog"
	"strings"
	"time"
	"unicode"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/dfd-sql/dfd/internal/door"
	"github.com/dfd-sql/dfd/internal/session"
	"github.com/dfd-sql/dfd/pgerror"
)

// The codes that a first packet has in place of a protocol version.
const (
	cancelRequestCode = 1234<<16 | 5678
	sslRequestCode    = 1234<<16 | 5679
	gssRequestCode    = 1234<<16 | 5680
)

// admission holds the terms on which a server lets clients in.
type admission struct {
	tls    *tls.Config // nil if there is no certificate
	policy *door.Policy
	// timeout bounds everything up to the check of the password.
	timeout time.Duration
}

// startup reads the packets that open a connection, and checks the client's
// password. The login is nil if they ask for no session.
func (c *conn) startup(engine *session.Engine, terms admission) (*session.Login, error) {
	deadline := time.AfterFunc(terms.timeout, func() {
		c.end(pgerror.New(pgerror.ConnectionFailure, "the client did not finish start-up within %v", terms.timeout))
	})
	defer deadline.Stop()
	accepted := c.in.socket
	code, body, err := c.negotiate(terms.tls)
	if err != nil {
		return nil, err
	}
	if code == cancelRequestCode {
		// It needs no admission: its key is its proof, and most drivers send it in the clear.
		if len(body) == 8 {
			engine.Cancel(c.ctx, session.Key{PID: binary.BigEndian.Uint32(body), Secret: binary.BigEndian.Uint32(body[4:])})
		}
		return nil, nil
	}
	login, err := c.login(code>>16, code&0xFFFF, string(body))
	if err != nil {
		return nil, err
	}
	_, encrypted := c.in.socket.(*tls.Conn)
	err = terms.policy.Admit(c.ctx, door.Connection{
		Local: accepted.LocalAddr(), Remote: accepted.RemoteAddr(), Socket: accepted, Encrypted: encrypted,
	})
	if err != nil {
		slog.Warn("refused a connection", "client", login.Address, "cause", err)
		return nil, err
	}
	if err := c.authenticate(engine, login); err != nil {
		return nil, err
	}
	return login, nil
}

// negotiate settles the connection's encryption, and returns the first packet
// that asks for something else. A request that is repeated counts as such.
func (c *conn) negotiate(config *tls.Config) (code uint32, body []byte, err error) {
	var askedSSL, askedGSS bool
	if first, _ := c.in.buffered.Peek(1); config != nil && len(first) > 0 && first[0] == tlsHandshake {
		askedSSL, err = true, c.encrypt(config)
	}
	for err == nil {
		if body, err = c.in.packet(maxShortMessage); err != nil {
			break
		}
		if len(body) < 4 {
			return 0, nil, violation("invalid length of startup packet")
		}
		switch code = binary.BigEndian.Uint32(body); {
		case code == sslRequestCode && !askedSSL:
			askedSSL, err = true, c.answerSSLRequest(config)
		case code == gssRequestCode && !askedGSS:
			askedGSS, err = true, c.answer('N')
		default:
			return code, body[4:], nil
		}
	}
	return 0, nil, err
}

func (c *conn) login(major, minor uint32, parameters string) (*session.Login, error) {
	if major != 3 {
		return nil, pgerror.New(pgerror.FeatureNotSupported, "unsupported frontend protocol %d.%d: server supports 3.0", major, minor)
	}
	// Each name and value ends with a zero, and one more ends the list.
	words := strings.Split(parameters, "\x00")
	if len(words)%2 != 0 || words[len(words)-2] != "" || words[len(words)-1] != "" {
		return nil, violation("invalid startup packet layout")
	}
	login := &session.Login{Address: c.in.socket.RemoteAddr().String()}
	if secured, ok := c.in.socket.(*tls.Conn); ok {
		state := secured.ConnectionState()
		login.TLS.Version = strings.Replace(tls.VersionName(state.Version), " ", "v", 1)
		login.TLS.Cipher = tls.CipherSuiteName(state.CipherSuite)
	}
	var extensions []string
	for ; len(words) > 2; words = words[2:] {
		switch name, value := words[0], words[1]; {
		case name == "user":
			login.User = value
		case name == "database":
			login.Database = value
		case name == "options":
			options, err := parseOptions(value)
			if err != nil {
				return nil, err
			}
			// A parameter of its own overrides the same one among the options.
			login.Settings = append(options, login.Settings...)
		case name == "replication":
			if value != "false" && value != "off" && value != "no" && value != "0" {
				return nil, pgerror.Unsupported("replication")
			}
		case strings.HasPrefix(name, "_pq_."):
			extensions = append(extensions, name)
		default:
			login.Settings = append(login.Settings, session.Assignment{Name: name, Value: value})
		}
	}
	if minor > 0 || extensions != nil {
		c.out.send(&pgproto3.NegotiateProtocolVersion{NewestMinorProtocol: pgproto3.ProtocolVersion30, UnrecognizedOptions: extensions})
	}
	if login.User == "" {
		return nil, pgerror.New(pgerror.InvalidAuthorization, "no user name specified in startup packet")
	}
	if login.Database == "" {
		login.Database = login.User
	}
	return login, nil
}

// parseOptions reads the settings in a list of "-c name=value" and "--name=value".
func parseOptions(options string) ([]session.Assignment, error) {
	var settings []session.Assignment
	for words := splitOptions(options); len(words) > 0; words = words[1:] {
		var assignment string
		switch word := words[0]; {
		case word == "-c" && len(words) > 1:
			words = words[1:]
			assignment = words[0]
		case strings.HasPrefix(word, "-c"), strings.HasPrefix(word, "--"):
			assignment = word[2:]
		}
		name, value, ok := strings.Cut(assignment, "=")
		if !ok {
			return nil, pgerror.New(pgerror.SyntaxError, "invalid word in the connection's options: %s", words[0]).
				WithHint("Write each option as -c name=value.")
		}
		settings = append(settings, session.Assignment{Name: strings.ReplaceAll(name, "-", "_"), Value: value})
	}
	return settings, nil
}

// splitOptions cuts at the spaces that no backslash escapes.
func splitOptions(options string) []string {
	var words []string
	var word strings.Builder
	escaped := false
	for _, r := range options + " " {
		switch {
		case !escaped && r == '\\':
			escaped = true
		case escaped || !unicode.IsSpace(r):
			word.WriteRune(r)
			escaped = false
		case word.Len() > 0:
			words = append(words, word.String())
			word.Reset()
		}
	}
	return words
}

// greet tells the client that its session is ready.
func (c *conn) greet() {
	c.out.send(&pgproto3.AuthenticationOk{})
	for name, value := range c.session.ChangedSettings() {
		c.out.send(&pgproto3.ParameterStatus{Name: name, Value: c.shown(value)})
	}
	key := c.session.Key()
	c.out.send(&pgproto3.BackendKeyData{ProcessID: key.PID, SecretKey: binary.BigEndian.AppendUint32(nil, key.Secret)})
	c.finish(nil)
}
