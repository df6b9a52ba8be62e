<?xml version="1.0" ?>
<!DOCTYPE coverage SYSTEM "http://cobertura.sourceforge.net/xml/coverage-04.dtd">
<coverage lines-valid="13" lines-covered="8" line-rate="0.6153" branches-valid="5" branches-covered="4" branch-rate="0.8" timestamp="1799381139965" complexity="0" version="0.1">
  <sources>
    <source>/ci/build/web</source>
  </sources>
  <packages>
    <package name="main" line-rate="0.6153" branch-rate="0.8">
      <classes>
        <class name="price.js" filename="src/price.js" line-rate="0.6153" branch-rate="0.8">
          <methods>
            <method name="total" hits="1" signature="()V">
              <lines>
                <line number="1" hits="1"/>
              </lines>
            </method>
            <method name="discount" hits="1" signature="()V">
              <lines>
                <line number="5" hits="1"/>
              </lines>
            </method>
          </methods>
          <lines>
            <line number="1" hits="1" branch="true" condition-coverage="100% (2/2)"/>
            <line number="2" hits="1" branch="true" condition-coverage="100% (1/1)"/>
            <line number="3" hits="1" branch="false"/>
            <line number="4" hits="1" branch="false"/>
            <line number="5" hits="1" branch="true" condition-coverage="100% (1/1)"/>
            <line number="6" hits="1" branch="true" condition-coverage="0% (0/1)"/>
            <line number="7" hits="0" branch="false"/>
            <line number="8" hits="0" branch="false"/>
            <line number="9" hits="0" branch="false"/>
            <line number="10" hits="0" branch="false"/>
            <line number="11" hits="0" branch="false"/>
            <line number="12" hits="1" branch="false"/>
            <line number="13" hits="1" branch="false"/>
          </lines>
        </class>
      </classes>
    </package>
  </packages>
</coverage>
