package dev.ringshard.frameworks.shop.jpa;

import org.springframework.data.jpa.repository.JpaRepository;

interface SellerRepository extends JpaRepository<Seller, Long> {}
