package extension

import "context"

// Hook prepares the context in which extensions work for a user's statement.
type Hook func(ctx context.Context, user string, settings map[string]string) (context.Context, error)

// AddHook registers an extension's session hook.
func (r *Registry) AddHook(extension string, hook Hook) {
	r.hooks = append(r.hooks, registered[Hook]{hook, owner("the session hook of " + claimOf("extension", extension))})
}

// HasHooks reports whether [Registry.Enter] does anything.
func (r *Registry) HasHooks() bool { return len(r.hooks) > 0 }

// Enter runs the session hooks, each on what the one before returned.
func (r *Registry) Enter(ctx context.Context, user string, settings map[string]string) (context.Context, error) {
	for _, hook := range r.hooks {
		var derived context.Context
		err := hook.owner.call(ctx, func() (err error) {
			derived, err = hook.it(ctx, user, settings)
			return err
		})
		if err != nil {
			return nil, err
		}
		// Cancellation must reach the query whatever a hook does.
		if derived == nil || derived.Done() != ctx.Done() {
			return nil, hook.owner.broke("must return its context, with nothing added but values")
		}
		ctx = derived
	}
	return ctx, nil
}
