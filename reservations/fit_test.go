package reservations

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"
)

func TestFit(t *testing.T) {
	agent := Sum(scalar(CPUs, 2), scalar(Memory, 1024), scalar(Disk, 100), ports(Range{31000, 31001}, Range{31500, 31500}),
		cards("a", "b", "c"), disk(pathDisk, 500, ""), disk(mountDisk, 500, ""), disk(Source{}, 500, "v"))
	type amounts = map[string]Amount
	type items = map[string][]string
	for name, test := range map[string]struct {
		need  Need
		takes string
		ports map[string]uint16
		short []string
	}{
		"nothing":             {need: Need{Amounts: amounts{"gpus": 0}}, takes: "nothing"},
		"all there is":        {need: Need{Amounts: amounts{CPUs: 2 * Unit, Disk: 100 * Unit}}, takes: "cpus 2, disk 100MiB"},
		"a count of items":    {need: Need{Amounts: amounts{"cards": 2 * Unit}}, takes: "cards {a,b}"},
		"part of an item":     {need: Need{Amounts: amounts{"cards": Unit / 2}}, takes: "cards {a}"},
		"named items":         {need: Need{Items: items{"cards": {"c", "a"}}}, takes: "cards {a,c}"},
		"an item and any one": {need: Need{Amounts: amounts{"cards": Unit}, Items: items{"cards": {"a"}}}, takes: "cards {a,b}"},
		"a number goes first": {
			need:  Need{Ports: []PortNeed{{"any", 0}, {"more", 0}, {"fixed", 31000}}},
			takes: "ports 31000-31001,31500", ports: map[string]uint16{"fixed": 31000, "any": 31001, "more": 31500},
		},
		"scratch is only on the root disk": {
			need:  Need{Amounts: amounts{Disk: 101 * Unit}},
			short: []string{"needs 101MiB of disk, and 100MiB is free"},
		},
		"too many ports": {
			need:  Need{Ports: []PortNeed{{"a", 0}, {"b", 0}, {"c", 0}, {"d", 0}}},
			short: []string{"needs 4 of ports, and 31000-31001,31500 is free"},
		},
		"every shortfall": {
			need: Need{Amounts: amounts{CPUs: 2001, Memory: 2048 * Unit, "gpus": Unit}, Items: items{"cards": {"a", "z"}}, Ports: []PortNeed{{"web", 80}}},
			short: []string{
				"needs 2.001 of cpus, and 2 is free", "needs 1 of gpus, and 0 is free", "needs 2GiB of mem, and 1GiB is free",
				"needs {a,z} of cards, and {a,b,c} is free", "needs number 80 of ports, and 31000-31001,31500 is free",
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			share, short := Fit(test.need, agent)
			var reasons []string
			for _, s := range short {
				reasons = append(reasons, s.String())
			}
			same(t, "shortfalls", test.short, reasons)
			if len(short) == 0 {
				same(t, "resources", test.takes, share.Resources.String())
				same(t, "ports", test.ports, share.Ports)
			}
		})
	}
}

func TestFitTakesOnlyNumbersThatArePorts(t *testing.T) {
	free := Sum(ports(Range{0, 0}, Range{65535, 70000}))
	share, short := Fit(Need{Ports: []PortNeed{{"a", 0}}}, free)
	same(t, "shortfalls", nil, short)
	same(t, "ports", map[string]uint16{"a": 65535}, share.Ports)
	if share, short := Fit(Need{Ports: []PortNeed{{"a", 0}, {"b", 0}}}, free); len(short) == 0 {
		t.Errorf("a second port was found: %v", share.Ports)
	}
}

func drawNeed(t *rapid.T) Need {
	need := Need{Amounts: map[string]Amount{}}
	for _, name := range []string{CPUs, Memory, Disk} {
		need.Amounts[name] = Amount(rapid.IntRange(0, 1500).Draw(t, name))
	}
	need.Amounts["cards"] = Amount(rapid.IntRange(0, 2).Draw(t, "cards")) * Unit
	if rapid.Bool().Draw(t, "named") {
		need.Items = map[string][]string{"cards": {fmt.Sprint(rapid.IntRange(0, 5).Draw(t, "card"))}}
	}
	for i, number := range rapid.SliceOfN(rapid.Uint16Range(0, 12), 0, 3).Draw(t, "ports") {
		need.Ports = append(need.Ports, PortNeed{fmt.Sprint("p", i), number})
	}
	return need
}

func TestFitTakesWhatIsAskedAndNeverMoreThanIsFree(t *testing.T) {
	base := Sum(scalar(CPUs, 2), scalar(Memory, 2), scalar(Disk, 2), ports(Range{1, 9}), cards("0", "1", "2", "3"))
	rapid.Check(t, func(t *rapid.T) {
		free := drawResources(t).Plus(base)
		// Each share comes out of what the ones before it left.
		for range 4 {
			need, before := drawNeed(t), free.String()
			share, short := Fit(need, free)
			same(t, "free afterwards", before, free.String())
			if len(short) > 0 {
				continue
			}
			if !free.Contains(share.Resources) {
				t.Fatalf("took %s out of %s", share.Resources, free)
			}
			taken := share.Resources.named("cards")
			same(t, "cards", int(need.Amounts["cards"]/Unit)+len(need.Items["cards"]), len(taken.Items))
			same(t, "the named card", true, Sum(taken).Contains(Sum(cards(need.Items["cards"]...))))

			want := Sum(taken)
			for _, name := range []string{CPUs, Memory, Disk} {
				want = want.Plus(Resources{{Name: name, Amount: need.Amounts[name]}})
			}
			for _, port := range need.Ports {
				number := share.Ports[port.Name]
				one := Sum(ports(Range{uint64(number), uint64(number)}))
				if number == 0 || want.Contains(one) || (port.Number != 0 && port.Number != number) {
					t.Fatalf("%v got the ports %v", need.Ports, share.Ports)
				}
				want = want.Plus(one)
			}
			same(t, "the share", want, share.Resources)
			free = free.Minus(share.Resources)
		}
	})
}
