package distributed

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/dfd-sql/dfd/distributed/internal/admission"
	"github.com/dfd-sql/dfd/distributed/internal/gauge"
	"github.com/dfd-sql/dfd/distributed/internal/spread"
	"github.com/dfd-sql/dfd/distributed/internal/stage"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/vector/wire"
)

// Compression is the setting dfd.exchange_compression. Empty means auto.
type Compression string

// The values of dfd.exchange_compression.
const (
	CompressAuto Compression = "auto"
	CompressNone Compression = "none"
	CompressS2   Compression = "s2"
	CompressZstd Compression = "zstd"
)

// Tuning is the settings that say how to cut a plan, and how to send its rows. The zero value is their defaults.
type Tuning struct {
	// DisabledRules and ForcedRules may name any of [Rules].
	DisabledRules, ForcedRules []string
	// LinkSpeed is in megabits a second. Zero has it measured.
	LinkSpeed   int
	Compression Compression
}

// Rules returns the names of the ways to cut a plan that can be disabled or forced.
func Rules() []string { return spread.Rules() }

// megabit is in bytes.
const megabit = 125e3

// cut returns the stages of an attempt. Only a query that would use the network waits for it to be measured.
func (n *Node) cut(ctx context.Context, a *attempt, options spread.Options) stage.Plan {
	options.Disabled, options.Forced = a.DisabledRules, a.ForcedRules
	options.Functions, options.Threads = n.config.Functions, n.config.Scheduler.Threads()
	options.Stats = func(table plan.Table, field int) plan.FieldStats { return table.Stats(ctx, field) }
	options.FitsOneNode = func(root plan.Node) bool {
		return admission.Estimate(stage.Plan{stage.Whole(root)}, options.Threads).Held <= n.config.Memory.Limit()/2
	}
	isLarge, usesNetwork := options.IsLarge, false
	options.IsLarge = func(scan *plan.Scan) bool {
		large := isLarge(scan)
		usesNetwork = usesNetwork || large
		return large
	}
	cut := func() stage.Plan {
		a.linkSpeed = n.linkSpeed(a.Tuning)
		options.LinkSpeed, options.Compression = a.linkSpeed, a.compression(options.Threads)
		return spread.Cut(a.Plan, options)
	}

	stages := cut()
	if !usesNetwork && len(stages) == 1 {
		a.linkSpeed = 0
		return stages
	}
	if a.LinkSpeed == 0 {
		peer := a.nodes[rand.IntN(len(a.nodes)-1)]
		n.gauge.Refresh(ctx, func(ctx context.Context, size int) error {
			_, err := n.callPeer(ctx, peer, request{Topic: topicEcho, Question: make([]byte, size)})
			return err
		})
	}
	if n.linkSpeed(a.Tuning) != a.linkSpeed {
		return cut()
	}
	return stages
}

// linkSpeed returns bytes a second, or zero for a link that is too fast to matter.
func (n *Node) linkSpeed(t Tuning) float64 {
	switch speed := float64(t.LinkSpeed) * megabit; {
	case speed == 0:
		return n.gauge.Speed()
	case speed < gauge.Fast:
		return speed
	}
	return 0
}

// compression returns the one that spares the link more time than it takes a node's threads.
func (a *attempt) compression(threads int) wire.Compression {
	// Below so many bytes a second for each thread, the tighter compression pays.
	const slow = 30e6
	switch {
	case a.Compression == CompressS2:
		return wire.S2
	case a.Compression == CompressZstd:
		return wire.Zstd
	case a.Compression == CompressNone || a.linkSpeed == 0:
		return wire.Uncompressed
	case a.linkSpeed < slow*float64(threads):
		return wire.Zstd
	}
	return wire.S2
}

// linkNote returns the lines of EXPLAIN that say how the link has shaped the plan, if it has.
func (a *attempt) linkNote() (lines []string) {
	if a.linkSpeed > 0 {
		lines = append(lines, fmt.Sprintf("Planned for a link of %.0f Mbit/s", max(a.linkSpeed/megabit, 1)))
	}
	compresses := func(s stage.Stage) bool { return s.Output.Compression != wire.Uncompressed }
	if i := slices.IndexFunc(a.stages, compresses); i >= 0 {
		lines = append(lines, "Frames are compressed with "+a.stages[i].Output.Compression.String())
	}
	return lines
}
