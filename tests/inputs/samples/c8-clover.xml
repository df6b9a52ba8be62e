<?xml version="1.0" encoding="UTF-8"?>
<coverage generated="1799381139957" clover="3.2.0">
  <project timestamp="1799381139957" name="All files">
    <metrics statements="13" coveredstatements="8" conditionals="5" coveredconditionals="4" methods="2" coveredmethods="2" elements="20" coveredelements="14" complexity="0" loc="13" ncloc="13" packages="1" files="1" classes="1"/>
    <file name="price.js" path="/ci/build/web/src/price.js">
      <metrics statements="13" coveredstatements="8" conditionals="5" coveredconditionals="4" methods="2" coveredmethods="2"/>
      <line num="1" count="1" type="cond" truecount="2" falsecount="0"/>
      <line num="2" count="1" type="cond" truecount="1" falsecount="0"/>
      <line num="3" count="1" type="stmt"/>
      <line num="4" count="1" type="stmt"/>
      <line num="5" count="1" type="cond" truecount="1" falsecount="0"/>
      <line num="6" count="1" type="cond" truecount="0" falsecount="1"/>
      <line num="7" count="0" type="stmt"/>
      <line num="8" count="0" type="stmt"/>
      <line num="9" count="0" type="stmt"/>
      <line num="10" count="0" type="stmt"/>
      <line num="11" count="0" type="stmt"/>
      <line num="12" count="1" type="stmt"/>
      <line num="13" count="1" type="stmt"/>
    </file>
  </project>
</coverage>
