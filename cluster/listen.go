package cluster

import (
	"errors"
	"fmt"
	"net"
	"strconv"

	"github.com/hashicorp/memberlist"
)

// listen opens the gossip listeners, and sets the node's name and addresses in settings.
func listen(settings *memberlist.Config, config Config) error {
	network, err := bind(settings, config.Listen)
	if err != nil {
		return fmt.Errorf("cannot listen for gossip on %s: %w", config.Listen, err)
	}
	ip, port, err := advertised(network, config.Advertise)
	if err != nil {
		_ = network.Shutdown() // never fails
		return fmt.Errorf("cannot advertise the address %q: %w", config.Advertise, err)
	}
	settings.Transport, settings.BindPort = network, network.GetAutoBindPort()
	settings.AdvertiseAddr, settings.AdvertisePort = ip.String(), port
	settings.Name = net.JoinHostPort(ip.String(), strconv.Itoa(port))
	return nil
}

func bind(settings *memberlist.Config, address string) (network *memberlist.NetTransport, err error) {
	at, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, err
	}
	if at.IP != nil && !at.IP.IsUnspecified() {
		settings.BindAddr = at.IP.String()
	}
	// A port that was picked as free for TCP may be taken for UDP.
	const attempts = 10
	for range attempts {
		network, err = memberlist.NewNetTransport(&memberlist.NetTransportConfig{
			BindAddrs: []string{settings.BindAddr}, BindPort: at.Port, Logger: settings.Logger,
		})
		if err == nil || at.Port != 0 {
			break
		}
	}
	return network, err
}

// advertised returns the gossip address that peers dial.
func advertised(network *memberlist.NetTransport, advertise string) (net.IP, int, error) {
	if advertise == "" {
		return network.FinalAdvertiseAddr("", 0)
	}
	if _, _, err := net.SplitHostPort(advertise); err != nil {
		advertise = net.JoinHostPort(advertise, strconv.Itoa(network.GetAutoBindPort()))
	}
	at, err := net.ResolveTCPAddr("tcp", advertise)
	if err != nil {
		return nil, 0, err
	}
	if at.IP == nil || at.IP.IsUnspecified() {
		return nil, 0, errors.New("it names no host")
	}
	return at.IP, at.Port, nil
}

// checkAddress returns an error for what can never be a host and port.
func checkAddress(address string) error {
	_, port, err := net.SplitHostPort(address)
	if err != nil {
		return fmt.Errorf("expected a host and a port: %w", err)
	}
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
		return fmt.Errorf("%q is not a port", port)
	}
	return nil
}
