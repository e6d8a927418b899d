package dev.ringshard.frameworks.shop.datajdbc;

import org.springframework.data.repository.ListCrudRepository;

interface MemberRepository extends ListCrudRepository<Member, Long> {}
