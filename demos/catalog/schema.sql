CREATE TABLE IF NOT EXISTS secrets (name TEXT PRIMARY KEY, value TEXT NOT NULL);

CREATE TABLE IF NOT EXISTS products (
    id INTEGER PRIMARY KEY,
    category TEXT NOT NULL,
    name TEXT NOT NULL,
    cents INTEGER NOT NULL,
    rating REAL NOT NULL,
    stock INTEGER NOT NULL CHECK (stock >= 0),
    blurb TEXT NOT NULL
);

CREATE TABLE IF NOT EXISTS cart_lines (
    shopper TEXT NOT NULL,
    product_id INTEGER NOT NULL REFERENCES products,
    quantity INTEGER NOT NULL,
    PRIMARY KEY (shopper, product_id)
);

CREATE TABLE IF NOT EXISTS orders (
    id INTEGER PRIMARY KEY,
    shopper TEXT NOT NULL,
    buyer TEXT NOT NULL
);

-- The price is copied, so that a receipt outlasts a price change.
CREATE TABLE IF NOT EXISTS order_lines (
    order_id INTEGER NOT NULL REFERENCES orders,
    product_id INTEGER NOT NULL REFERENCES products,
    quantity INTEGER NOT NULL,
    cents INTEGER NOT NULL,
    PRIMARY KEY (order_id, product_id)
);
