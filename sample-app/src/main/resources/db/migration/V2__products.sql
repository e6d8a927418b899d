insert into products (sku, name, price) values
    ('kettle', 'Gooseneck kettle', 49.00),
    ('mug', 'Stoneware mug', 12.50),
    ('sencha', 'Sencha, 100 g', 8.90),
    ('teapot', 'Cast-iron teapot', 64.00);
