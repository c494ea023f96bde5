package pgwire

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"log/slog"
	"net"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/dfd-sql/dfd/internal/scram"
	"github.com/dfd-sql/dfd/internal/session"
	"github.com/dfd-sql/dfd/pgerror"
)

// tlsHandshake is the first byte of TLS. No start-up packet is so long as to begin with it.
const tlsHandshake = 0x16

// forProtocol returns a copy of config that offers this protocol, or nil if config is.
func forProtocol(config *tls.Config) *tls.Config {
	if config = config.Clone(); config != nil {
		// A resumed session shows no certificate, and so has nothing to bind a password to.
		config.NextProtos, config.SessionTicketsDisabled = []string{"postgresql"}, true
	}
	return config
}

// answerSSLRequest starts TLS, if the server has a certificate.
func (c *conn) answerSSLRequest(config *tls.Config) error {
	if config == nil {
		return c.answer('N')
	}
	if c.in.buffered.Buffered() > 0 {
		// Somebody in between could have put it there, to pass as encrypted.
		return violation("received unencrypted data after SSL request")
	}
	if err := c.answer('S'); err != nil {
		return err
	}
	return c.encrypt(config)
}

func (c *conn) answer(letter byte) error {
	c.out.buffer = append(c.out.buffer, letter)
	return c.out.flush()
}

// resumed is a socket whose first bytes have been read ahead.
type resumed struct {
	net.Conn
	rest io.Reader
}

func (r resumed) Read(p []byte) (int, error) { return r.rest.Read(p) }

// encrypt makes the handshake of TLS, and sends all further messages through it.
func (c *conn) encrypt(config *tls.Config) error {
	ahead, _ := c.in.buffered.Peek(c.in.buffered.Buffered())
	socket := tls.Server(resumed{c.in.socket, io.MultiReader(bytes.NewReader(slices.Clone(ahead)), c.in.socket)}, c.notingCertificate(config))
	if err := socket.Handshake(); err != nil {
		slog.Debug("a TLS handshake failed", "client", socket.RemoteAddr(), "cause", err)
		return errGone // nothing can be said in the clear any more
	}
	c.in.socket, c.out.socket = socket, socket
	c.in.buffered.Reset(socket)
	return nil
}

// notingCertificate returns a copy of config that sets c.binding once it has chosen a certificate.
func (c *conn) notingCertificate(config *tls.Config) *tls.Config {
	noting := config.Clone()
	noting.Certificates = nil
	noting.GetCertificate = func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		chosen, err := chooseCertificate(config, hello)
		if err != nil {
			return nil, err
		}
		leaf, err := x509.ParseCertificate(chosen.Certificate[0])
		if err == nil {
			c.binding = scram.Binding(leaf)
		}
		return chosen, err
	}
	return noting
}

func chooseCertificate(config *tls.Config, hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	if config.GetCertificate != nil {
		if chosen, err := config.GetCertificate(hello); chosen != nil || err != nil {
			return chosen, err
		}
	}
	if len(config.Certificates) == 0 {
		return nil, errors.New("the server has no certificate")
	}
	i := slices.IndexFunc(config.Certificates, func(c tls.Certificate) bool { return hello.SupportsCertificate(&c) == nil })
	return &config.Certificates[max(i, 0)], nil
}

// authenticate has the client prove that it knows a user's password, if one is needed.
func (c *conn) authenticate(engine *session.Engine, login *session.Login) error {
	verifier, err := engine.Verifier(c.ctx, login.User)
	if err != nil {
		// The cause names the warehouse, which is no stranger's business.
		slog.Warn("cannot check a password", "cause", err)
		return pgerror.New(pgerror.CodeOf(err), "the server cannot read its catalog")
	}
	if verifier == nil {
		return nil
	}
	exchange := scram.Exchange{Verifier: *verifier, Binding: c.binding}
	var first pgproto3.SASLInitialResponse
	if err := c.ask(&pgproto3.AuthenticationSASL{AuthMechanisms: exchange.Mechanisms()}, &first); err != nil {
		return err
	}
	challenge, err := exchange.Challenge(first.AuthMechanism, string(first.Data))
	if err != nil {
		return err
	}
	var last pgproto3.SASLResponse
	if err := c.ask(&pgproto3.AuthenticationSASLContinue{Data: []byte(challenge)}, &last); err != nil {
		return err
	}
	var proof string
	refusal := engine.TryPassword(c.ctx, login.User, login.Address, func() bool {
		proof, err = exchange.Conclude(string(last.Data))
		return err == nil
	})
	switch {
	case errors.Is(err, scram.ErrWrongPassword):
		slog.Warn("password authentication failed", "user", login.User, "client", login.Address)
	case err != nil:
		return err
	case refusal == nil:
		c.out.send(&pgproto3.AuthenticationSASLFinal{Data: []byte(proof)})
	}
	return refusal
}

// ask sends a step of authentication, and reads the client's answer, which must be short.
func (c *conn) ask(question pgproto3.BackendMessage, answer pgproto3.FrontendMessage) error {
	c.out.send(question)
	if err := c.out.flush(); err != nil {
		return err
	}
	switch kind, err := c.in.buffered.ReadByte(); {
	case err != nil || kind == 'X':
		return c.in.failed()
	case kind != 'p':
		return violation("expected SASL response, got message type %d", kind)
	}
	body, err := c.in.packet(maxShortMessage)
	if err == nil && answer.Decode(body) != nil {
		err = violation("malformed SASL message")
	}
	return err
}
