<?xml version='1.0' encoding='UTF-8'?>
<cells>
  <cell id="1" class="1" image="images/SNE_1.jpg" slide="synthetic" resolution="0.0986">
    <box left="100" top="101" width="160" height="160"/>
  </cell>
  <cell id="2" class="2" image="images/EO_2.jpg" slide="synthetic" resolution="0.0986">
    <box left="100" top="101" width="160" height="160"/>
  </cell>
  <cell id="3" class="3" image="images/BA_3.jpg" slide="synthetic" resolution="0.0986">
    <box left="100" top="101" width="160" height="160"/>
  </cell>
  <cell id="4" class="4" image="images/LY_4.jpg" slide="synthetic" resolution="0.0986">
    <box left="100" top="101" width="160" height="160"/>
  </cell>
  <cell id="5" class="5" image="images/MO_5.jpg" slide="synthetic" resolution="0.0986">
    <box left="100" top="101" width="160" height="160"/>
  </cell>
  <cell id="6" class="1" image="images/SNE_6.jpg" slide="synthetic" resolution="0.0986">
    <box left="100" top="101" width="160" height="160"/>
  </cell>
  <cell id="7" class="2" image="images/EO_7.jpg" slide="synthetic" resolution="0.0986">
    <box left="100" top="101" width="160" height="160"/>
  </cell>
  <cell id="8" class="3" image="images/BA_8.jpg" slide="synthetic" resolution="0.0986">
    <box left="100" top="101" width="160" height="160"/>
  </cell>
  <cell id="9" class="4" image="images/LY_9.jpg" slide="synthetic" resolution="0.0986">
    <box left="100" top="101" width="160" height="160"/>
  </cell>
  <cell id="10" class="5" image="images/MO_10.jpg" slide="synthetic" resolution="0.0986">
    <box left="100" top="101" width="160" height="160"/>
  </cell>
  <cell id="11" class="1" image="images/SNE_11.jpg" slide="synthetic" resolution="0.0986">
    <box left="100" top="101" width="160" height="160"/>
  </cell>
  <cell id="12" class="2" image="images/EO_12.jpg" slide="synthetic" resolution="0.0986">
    <box left="100" top="101" width="160" height="160"/>
  </cell>
  <cell id="13" class="3" image="images/BA_13.jpg" slide="synthetic" resolution="0.0986">
    <box left="100" top="101" width="160" height="160"/>
  </cell>
  <cell id="14" class="4" image="images/LY_14.jpg" slide="synthetic" resolution="0.0986">
    <box left="100" top="101" width="160" height="160"/>
  </cell>
  <cell id="15" class="5" image="images/MO_15.jpg" slide="synthetic" resolution="0.0986">
    <box left="100" top="101" width="160" height="160"/>
  </cell>
</cells>
