package pgcatalog

import (
	"maps"
	"net/netip"
	"slices"

	"github.com/dfd-sql/dfd/internal/session/settings"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/datetime"
)

// indexMethods gives the OID of each method that an index may name.
var indexMethods = map[string]int{"btree": 403, "hash": 405, "gist": 783, "gin": 2742, "brin": 3580, "spgist": 4000}

func (m *model) accessMethodRows(add func(row)) {
	add(row{"oid": number(heapOID), "amname": str("heap"), "amtype": str("t")})
	for _, name := range slices.Sorted(maps.Keys(indexMethods)) {
		add(row{"oid": number(indexMethods[name]), "amname": str(name), "amtype": str("i")})
	}
}

func (m *model) languageRows(add func(row)) {
	add(row{"oid": number(internalLangOID), "lanname": str("internal"), "lanowner": number(ownerOID)})
	add(row{"oid": number(sqlLangOID), "lanname": str("sql"), "lanowner": number(ownerOID), "lanpltrusted": yes})
}

func (m *model) tablespaceRows(add func(row)) {
	add(row{"oid": number(tablespaceOID), "spcname": str("pg_default"), "spcowner": number(ownerOID)})
}

// periodRow describes the time that a zone keeps now.
func (m *model) periodRow(zone datetime.Zone) row {
	period := zone.At(m.env.Settings.Now)
	offset := types.IntervalValue(datetime.Interval{Micros: int64(period.Offset) * 1e6})
	return row{"abbrev": str(period.Abbreviation), "utc_offset": offset, "is_dst": truth(period.Daylight)}
}

func (m *model) zoneRows(add func(row)) {
	for _, zone := range datetime.Zones() {
		r := m.periodRow(zone)
		r["name"] = str(zone.String())
		add(r)
	}
}

func (m *model) abbreviationRows(add func(row)) {
	for _, name := range datetime.Abbreviations() {
		zone, _ := datetime.Abbreviation(name)
		r := m.periodRow(zone)
		r["abbrev"] = str(name)
		add(r)
	}
}

func settingRows(state settings.State) filler {
	return func(_ *model, add func(row)) {
		for d := range settings.All() {
			current, unit := d.InBaseUnit(state.Current.Of(d))
			initial, _ := d.InBaseUnit(state.Initial.Of(d))
			boot, _ := d.InBaseUnit(d.Default)
			add(row{
				"name": str(d.Name), "setting": str(current), "unit": unlessEmpty(unit), "short_desc": str(d.Doc), "category": str("Ungrouped"),
				"vartype": str(d.Type), "enumvals": arrayOrNull(d.Choices, str), "context": str(either(d.ReadOnly(), "internal", either(d.Guarded(), "superuser", "user"))),
				"source":   str(either(current != initial, "session", either(initial != boot, "client", "default"))),
				"boot_val": str(boot), "reset_val": str(initial), "pending_restart": no,
			})
		}
	}
}

func activityRows(all []Activity) filler {
	return func(m *model, add func(row)) {
		for _, a := range all {
			r := row{
				"datid": number(a.Database), "datname": m.databaseName(a.Database),
				"usesysid": number(a.Role), "usename": str(a.User),
				"pid": number(a.PID), "application_name": str(a.Application), "query": str("<insufficient privilege>"),
			}
			if m.subject.Watches(a.Role) {
				maps.Copy(r, a.details())
			}
			add(r)
		}
	}
}

// details returns the columns that only some roles may see.
func (a Activity) details() row {
	r := row{
		"backend_type": str("client backend"), "backend_start": instant(a.Connected), "xact_start": instant(a.Began),
		"query_start": instant(a.Started), "state_change": instant(a.Changed), "state": str(a.State), "query": str(a.Query),
	}
	if address, err := netip.ParseAddrPort(a.Address); err == nil {
		host := address.Addr().Unmap().WithZone("")
		r["client_addr"] = types.NetworkValue(netip.PrefixFrom(host, host.BitLen()))
		r["client_port"] = number(int(address.Port()))
	}
	return r
}

func encryptionRows(all []Activity) filler {
	return func(m *model, add func(row)) {
		for _, a := range all {
			if m.subject.Watches(a.Role) {
				add(row{"pid": number(a.PID), "ssl": truth(a.TLS != TLS{}), "version": unlessEmpty(a.TLS.Version), "cipher": unlessEmpty(a.TLS.Cipher)})
			}
		}
	}
}

// gssapiRows says that no session uses GSSAPI.
func gssapiRows(all []Activity) filler {
	return func(_ *model, add func(row)) {
		for _, a := range all {
			add(row{"pid": number(a.PID), "gss_authenticated": no, "encrypted": no, "credentials_delegated": no})
		}
	}
}

func preparedRows(all []Prepared) filler {
	return func(_ *model, add func(row)) {
		for _, p := range all {
			add(row{
				"name": str(p.Name), "statement": str(p.Text), "prepare_time": instant(p.Made), "from_sql": truth(p.FromSQL),
				"parameter_types": array(each(p.Params, typeName)...), "result_types": arrayOrNull(p.Results, typeName),
			})
		}
	}
}

func cursorRows(all []Cursor) filler {
	return func(_ *model, add func(row)) {
		for _, k := range all {
			add(row{
				"name": str(k.Name), "statement": str(k.Text), "creation_time": instant(k.Made),
				"is_holdable": truth(k.Hold), "is_binary": truth(k.Binary), "is_scrollable": truth(k.Scroll),
			})
		}
	}
}
