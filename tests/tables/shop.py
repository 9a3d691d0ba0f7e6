"""A made-up record shop in SQLite: eleven related tables, named as an older application would."""

import random
import sqlite3
from contextlib import closing

SCHEMA = """
CREATE TABLE Band (BandId INTEGER PRIMARY KEY, Name NVARCHAR(80) NOT NULL UNIQUE);
CREATE TABLE Style (StyleId INTEGER PRIMARY KEY, Name NVARCHAR(40));
CREATE TABLE DiscFormat (DiscFormatId INTEGER PRIMARY KEY, Name NVARCHAR(40) NOT NULL);
CREATE TABLE Record (
    RecordId INTEGER PRIMARY KEY, Title NVARCHAR(120) NOT NULL,
    BandId INTEGER NOT NULL REFERENCES Band (BandId));
CREATE TABLE Song (
    SongId INTEGER PRIMARY KEY, Name NVARCHAR(120) NOT NULL,
    RecordId INTEGER REFERENCES Record (RecordId), StyleId INTEGER REFERENCES Style (StyleId),
    DiscFormatId INTEGER NOT NULL REFERENCES DiscFormat (DiscFormatId),
    Writer NVARCHAR(80), Seconds INTEGER NOT NULL, Tempo REAL, UnitPrice NUMERIC(10, 2) NOT NULL);
CREATE TABLE Mixtape (MixtapeId INTEGER PRIMARY KEY, Name NVARCHAR(80), IsPublic BOOLEAN);
CREATE TABLE MixtapeSong (
    MixtapeId INTEGER NOT NULL REFERENCES Mixtape (MixtapeId),
    SongId INTEGER NOT NULL REFERENCES Song (SongId), PRIMARY KEY (MixtapeId, SongId));
CREATE TABLE Clerk (
    ClerkId INTEGER PRIMARY KEY, FullName NVARCHAR(60) NOT NULL, HiredOn DATE, Fax NVARCHAR(24),
    ReportsTo INTEGER REFERENCES Clerk (ClerkId));
CREATE TABLE Customer (
    CustomerId INTEGER PRIMARY KEY, FullName NVARCHAR(60) NOT NULL, PostalCode NVARCHAR(10),
    Fax NVARCHAR(24), ClerkId INTEGER REFERENCES Clerk (ClerkId));
CREATE TABLE Sale (
    SaleId INTEGER PRIMARY KEY, CustomerId INTEGER NOT NULL REFERENCES Customer (CustomerId),
    SoldAt DATETIME NOT NULL, Total NUMERIC(10, 2) NOT NULL);
CREATE TABLE SaleLine (
    SaleLineId INTEGER PRIMARY KEY, SaleId INTEGER NOT NULL REFERENCES Sale (SaleId),
    SongId INTEGER NOT NULL REFERENCES Song (SongId), UnitPrice NUMERIC(10, 2) NOT NULL,
    Quantity INTEGER NOT NULL);
"""
NAMES = ["Zoë O'Neill", "Åsa Lind", "José Peña", "Li Wei", 'Jo "Jay" Hart', "Renée Roux"]


def make_shop(path):
    draw = random.Random(7)

    def of(count):
        return draw.randint(1, count)

    def price():
        return draw.choice([0.99, 1.29, 1.99, 2, 12.5])

    def sometimes(value):
        return value if draw.random() < 0.7 else None

    def fax():
        return sometimes(f"+44 {of(9999):04}")

    rows = {
        "Band": (20, lambda n: [f"The {draw.choice(NAMES)} {n}"]),
        "Style": (6, lambda n: [f"style {n}"]),
        "DiscFormat": (3, lambda n: [f"{5 + 2 * n} inch"]),
        "Record": (40, lambda n: [f"Record no. {n}", of(20)]),
        "Song": (
            300,
            lambda n: [
                *(f"Song {n}", of(40), sometimes(of(6)), of(3), sometimes(draw.choice(NAMES))),
                *(90 + of(400), round(draw.uniform(60, 180), 3), price()),
            ],
        ),
        "Mixtape": (8, lambda n: [f"Mix {n}", n % 2]),
        "Clerk": (6, lambda n: [NAMES[n - 1], f"2019-0{n}-1{n}", fax(), n - 1 or None]),
        "Customer": (50, lambda n: [draw.choice(NAMES), f"{of(9999):05}", fax(), of(6)]),
        "Sale": (
            120,
            lambda n: [of(50), f"2024-{of(12):02}-{of(28):02} {of(23):02}:30:00", of(9999) / 100],
        ),
        "SaleLine": (400, lambda n: [of(120), of(300), price(), of(4)]),
    }
    tables = {
        name: [[n, *row(n)] for n in range(1, size + 1)] for name, (size, row) in rows.items()
    }
    tables["MixtapeSong"] = sorted({(of(8), of(300)) for _ in range(150)})
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.executescript(SCHEMA)
        for name, values in tables.items():
            marks = ", ".join("?" * len(values[0]))
            connection.executemany(f"INSERT INTO {name} VALUES ({marks})", values)
