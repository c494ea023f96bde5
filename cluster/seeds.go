package cluster

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"
)

// lookupFunc returns the addresses of a host.
type lookupFunc func(ctx context.Context, host string) ([]netip.Addr, error)

func lookupInDNS(ctx context.Context, host string) ([]netip.Addr, error) {
	return net.DefaultResolver.LookupNetIP(ctx, "ip", host)
}

// resolveSeeds returns the gossip addresses that the seeds stand for now, in the
// form of nodes' names, and without this node's own. It skips a seed that fails.
//
// memberlist could resolve them, but would not say which nodes it had found. And
// it reports no refusal if any address answers, as a node's own always does.
func (c *Cluster) resolveSeeds(ctx context.Context) (addresses []string, err error) {
	const patience = 5 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for _, seed := range c.seeds {
		host, port, _ := net.SplitHostPort(seed) // Start has checked it
		ips, failure := c.resolve(ctx, host)
		err = errors.Join(err, failure)
		for _, ip := range ips {
			address := net.JoinHostPort(ip.Unmap().String(), port)
			if address != c.name && !slices.Contains(addresses, address) {
				addresses = append(addresses, address)
			}
		}
	}
	return addresses, err
}

func (c *Cluster) resolve(ctx context.Context, host string) ([]netip.Addr, error) {
	if ip, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{ip}, nil
	}
	return c.lookup(ctx, host)
}

// joinSeeds tries each of the seeds' addresses, and returns what went wrong with any.
func (c *Cluster) joinSeeds(ctx context.Context) error {
	// One node that answers tells of all the others, so a large cluster is tried a few at a time.
	const atOnce = 4
	addresses, err := c.resolveSeeds(ctx)
	if len(addresses) == 0 && err == nil {
		return errors.New("they name no other node")
	}
	for group := range slices.Chunk(addresses, atOnce) {
		failures := make([]error, len(group))
		var joins sync.WaitGroup
		for i, address := range group {
			joins.Go(func() { _, failures[i] = c.list.Join([]string{address}) })
		}
		joins.Wait()
		err = errors.Join(err, errors.Join(failures...))
		if c.list.NumMembers() > 1 || ctx.Err() != nil {
			break
		}
	}
	return err
}
