package scram

import (
	"crypto/pbkdf2"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"strings"
	"testing"

	"github.com/dfd-sql/dfd/pgerror"
)

// pencil is the verifier of the example in RFC 7677, whose password is "pencil".
const pencil = "SCRAM-SHA-256$4096:W22ZaJ0SNY7soEsUEjb6gQ==$WG5d8oPm3OtcPnkdi4Uo7BkeZkBFzpcXkuLmtbsT4qY=:wfPLwcE6nTWhTAmQ7tl2KeoiWGPlZqQxSrmfPwDl2dU="

func TestTheExampleOfTheRFC(t *testing.T) {
	v, ok := Decode(pencil)
	if !ok || !v.Fits("pencil") || v.Fits("pen") || v.Encode() != pencil {
		t.Fatalf("the verifier came back as %s", v.Encode())
	}
	const nonce = "r=rOprNGfwEbeRWgbNEkqO%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0"
	e := Exchange{Verifier: v, channel: "biws", nonce: nonce, transcript: "n=user,r=rOprNGfwEbeRWgbNEkqO," + nonce + ",s=W22ZaJ0SNY7soEsUEjb6gQ==,i=4096"}
	proof, err := e.Conclude("c=biws," + nonce + ",p=dHzbZapWIk4jUhN+Ute9ytag9zjfMHgsqmmiz7AndVQ=")
	if want := "v=6rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4="; proof != want || err != nil {
		t.Errorf("got %q, %v; want %q", proof, err, want)
	}
}

func TestPasswordsAreNormalised(t *testing.T) {
	for stored, typed := range map[string]string{"IX": "I\u00ADX", "\u2168": "IX", "a b": "a\u00A0b", "\a\xFF": "\a\xFF"} {
		if v, err := New(stored); err != nil || !v.Fits(typed) || v.Fits(typed+"x") {
			t.Errorf("%q does not stand for %q alone (%v)", typed, stored, err)
		}
	}
}

func TestDecoyHasASteadySaltOfItsOwn(t *testing.T) {
	ann := Decoy("key", "ann")
	if ann.Encode() != Decoy("key", "ann").Encode() || ann.Encode() == Decoy("key", "bob").Encode() || ann.Encode() == Decoy("other", "ann").Encode() {
		t.Error("a decoy must depend on the key and the user, and on nothing else")
	}
	if len(ann.Encode()) != len(pencil) || ann.Fits("") {
		t.Errorf("%s can be told from a real verifier", ann.Encode())
	}
}

// logIn plays a client that believes the server's certificate to have the hash seen.
func logIn(e *Exchange, mechanism, header, seen, password string) error {
	challenge, err := e.Challenge(mechanism, header+"n=,r=mine")
	if err != nil {
		return err
	}
	nonce, _, _ := strings.Cut(challenge, ",")
	claims := "c=" + encode([]byte(header+seen)) + "," + nonce
	salted, _ := pbkdf2.Key(sha256.New, password, e.Verifier.salt, Iterations, sha256.Size)
	proof := sign(salted, "Client Key")
	storedKey := sha256.Sum256(proof)
	subtle.XORBytes(proof, proof, sign(storedKey[:], "n=,r=mine,"+challenge+","+claims))
	_, err = e.Conclude(claims + ",p=" + encode(proof))
	return err
}

func TestChannelBinding(t *testing.T) {
	v, _ := Decode(pencil)
	const bound = "p=tls-server-end-point,,"
	for _, tt := range []struct {
		name              string
		binding           []byte
		mechanism, header string
		seen              string
		want              pgerror.Code
	}{
		{"plain", nil, Mechanism, "n,,", "", ""},
		{"able but not offered", nil, Mechanism, "y,,", "", ""},
		{"offered but not wanted", []byte("ours"), Mechanism, "n,,", "", ""},
		{"bound", []byte("ours"), BoundMechanism, bound, "ours", ""},
		{"relayed", []byte("ours"), BoundMechanism, bound, "theirs", pgerror.InvalidAuthorization},
		{"offer struck out", []byte("ours"), Mechanism, "y,,", "", pgerror.InvalidAuthorization},
		{"bound in name only", []byte("ours"), BoundMechanism, "n,,", "", pgerror.ProtocolViolation},
		{"bound without TLS", nil, BoundMechanism, bound, "", pgerror.ProtocolViolation},
	} {
		if err := logIn(&Exchange{Verifier: v, Binding: tt.binding}, tt.mechanism, tt.header, tt.seen, "pencil"); pgerror.CodeOf(err) != tt.want {
			t.Errorf("%s: got %v, want the code %q", tt.name, err, tt.want)
		}
	}
	if err := logIn(&Exchange{Verifier: v}, Mechanism, "n,,", "", "pen"); !errors.Is(err, ErrWrongPassword) {
		t.Errorf("a wrong password gave %v", err)
	}
}

func FuzzExchange(f *testing.F) {
	f.Add("n,,n=,r=a", "c=biws,r=a,p=dHzbZapWIk4jUhN+Ute9ytag9zjfMHgsqmmiz7AndVQ=")
	f.Add("n,,n=,r=", ",p=")
	f.Add(",,,", "")
	v, _ := Decode(pencil)
	f.Fuzz(func(t *testing.T, first, last string) {
		e := Exchange{Verifier: v}
		if _, err := e.Challenge(Mechanism, first); err == nil {
			if _, err := e.Conclude(last); err == nil {
				t.Error("a client got in without the password")
			}
		}
	})
}
