package main

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"time"
)

const (
	customerCount = 5_000
	productCount  = 200
	orderYear     = 2025
	ordersPerFile = 50_000 // there is one file for each quarter
)

// A shop invents rows. Identifiers count from 1.
type shop struct {
	random *rand.Rand
	prices []int64 // in cents, for each product
}

func writeShop(dir string) error {
	s := shop{random: rand.New(rand.NewPCG(1, 2))}
	if err := writeFile(filepath.Join(dir, "customers", "customers.parquet"), s.customers()); err != nil {
		return err
	}
	if err := writeFile(filepath.Join(dir, "products", "products.parquet"), s.products()); err != nil {
		return err
	}
	for quarter := range 4 {
		name := fmt.Sprintf("%d-q%d.parquet", orderYear, quarter+1)
		if err := writeFile(filepath.Join(dir, "orders", name), s.orders(quarter)); err != nil {
			return err
		}
	}
	return nil
}

// skewed returns a number below n, favouring small ones so that groups differ in size.
func (s *shop) skewed(n int) int { return min(s.random.IntN(n), s.random.IntN(n)) }

func (s *shop) pick(choices ...string) string { return choices[s.skewed(len(choices))] }

func (s *shop) customers() []column {
	opening := time.Date(orderYear-3, time.January, 1, 0, 0, 0, 0, time.UTC)
	return []column{
		integerColumn("customer_id", fill(customerCount, func(i int) int { return i + 1 })),
		textColumn("name", fill(customerCount, func(int) string {
			return s.pick("Ana", "Ben", "Chloé", "Dev", "Emi", "Femi", "Greta", "Hugo", "Ines", "Jun") + " " +
				s.pick("Silva", "Khan", "Müller", "Sato", "Okafor", "Novak", "Martin", "Rossi", "Lee", "Berg")
		})),
		textColumn("country", fill(customerCount, func(int) string {
			return s.pick("United States", "Germany", "India", "Japan", "Brazil", "France", "Nigeria", "Canada")
		})),
		dateColumn("signed_up", fill(customerCount, func(int) time.Time {
			return opening.AddDate(0, 0, s.random.IntN(3*365))
		})),
	}
}

func (s *shop) products() []column {
	kinds := []struct{ name, category string }{
		{"kettle", "kitchen"}, {"pan", "kitchen"}, {"lamp", "home"}, {"rug", "home"}, {"chair", "office"},
		{"desk", "office"}, {"spade", "garden"}, {"planter", "garden"}, {"tent", "outdoors"}, {"rucksack", "outdoors"},
	}
	s.prices = fill(productCount, func(int) int64 { return int64(5+s.skewed(200))*100 - 1 })
	return []column{
		integerColumn("product_id", fill(productCount, func(i int) int { return i + 1 })),
		textColumn("name", fill(productCount, func(i int) string {
			return fmt.Sprintf("%s %s %d", s.pick("Classic", "Compact", "Deluxe", "Sturdy"), kinds[i%len(kinds)].name, i/len(kinds)+1)
		})),
		textColumn("category", fill(productCount, func(i int) string { return kinds[i%len(kinds)].category })),
		moneyColumn("price", s.prices),
	}
}

// orders returns a quarter's orders in order of time. Quarters count from 0.
func (s *shop) orders(quarter int) []column {
	start := time.Date(orderYear, time.Month(1+3*quarter), 1, 0, 0, 0, 0, time.UTC)
	gap := start.AddDate(0, 3, 0).Sub(start) / ordersPerFile
	products := fill(ordersPerFile, func(int) int { return 1 + s.skewed(productCount) })
	quantities := fill(ordersPerFile, func(int) int { return 1 + s.skewed(5) })
	return []column{
		integerColumn("order_id", fill(ordersPerFile, func(i int) int { return quarter*ordersPerFile + i + 1 })),
		integerColumn("customer_id", fill(ordersPerFile, func(int) int { return 1 + s.skewed(customerCount) })),
		integerColumn("product_id", products),
		timestampColumn("ordered_at", fill(ordersPerFile, func(i int) time.Time {
			return start.Add(gap*time.Duration(i) + time.Duration(s.random.Int64N(int64(gap)))).Truncate(time.Second)
		})),
		integerColumn("quantity", quantities),
		moneyColumn("total", fill(ordersPerFile, func(i int) int64 { return int64(quantities[i]) * s.prices[products[i]-1] })),
		textColumn("status", fill(ordersPerFile, func(int) string {
			return s.pick("delivered", "delivered", "shipped", "returned", "cancelled")
		})),
	}
}

// fill returns value(0), ..., value(n-1).
func fill[T any](n int, value func(i int) T) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = value(i)
	}
	return values
}
