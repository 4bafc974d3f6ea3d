module github.com/adloop/adloop

go 1.26
